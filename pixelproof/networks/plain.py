"""Networks that params.yaml describes, and the user's own."""

import math
import runpy
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import layers

from pixelproof.core import paths
from pixelproof.core.errors import UserError
from pixelproof.core.settings import Params
from pixelproof.models.examples import Task
from pixelproof.networks.precision import layer_options


def plain_network(task: Task, plan: Params, precision: str | None = None) -> keras.Model:
    """From pixels to logits. Each layer takes the one before it, so none can drop out unseen."""
    shape, classes = task.train.originals.shape[1:], len(task.facts.classes)
    mean, deviation = task.train.scaling(plan.model.scaling)
    stack = [keras.Input(shape), layers.Rescaling((1 / deviation).tolist(), (-mean / deviation).tolist())]
    if plan.model.kind == "custom":
        return keras.Sequential([*stack, _custom(shape, classes, plan)], name="custom")
    layer = partial(_layer, plan, _batch_norm_momentum(task, plan))
    if plan.model.kind == "plain_cnn":
        stack += [layer(words, width, precision) for width in plan.filters for words in plan.model.block]
    stack += [layers.Flatten(), *map(layer, plan.model.head), layers.Dense(classes)]
    try:
        model = keras.Sequential(stack, name=plan.model.kind)
    except ValueError:
        model = None
    if model is None or any(0 in layer.output.shape for layer in model.layers):
        raise UserError(
            f"params.yaml: {len(plan.filters)} blocks of {plan.model.block} shrink images of {shape[0]} × {shape[1]} "
            "to nothing. Give fewer filters, use `conv same`, or raise preprocess.size."
        )
    return model


def _batch_norm_momentum(task: Task, plan: Params) -> float:
    """Keras's 0.99 takes over a thousand steps to forget its start. Stopped sooner, a model may only guess."""
    epochs = min(plan.train.epochs, plan.train.patience or plan.train.epochs)
    return min(0.99, 1e-6 ** (1 / (epochs * math.ceil(len(task.train) / plan.train.batch_size))))


def _layer(plan: Params, momentum: float, words: str, width: int = 0, precision: str | None = None) -> Any:
    dtype, conv, batch_norm = layer_options(precision)
    name, _, option = words.partition(" ")
    match name:
        case "conv":
            return conv(width, 3, padding=option or "same", activation="relu", dtype=dtype)
        case "dense":
            return layers.Dense(int(option), activation="relu")
        case "dropout":
            return layers.Dropout(float(option or plan.dropout), dtype=dtype)
        case "pool":
            return layers.MaxPooling2D(dtype=dtype)
    return batch_norm(momentum=momentum, dtype=dtype)


def _custom(shape: tuple[int, ...], classes: int, plan: Params) -> keras.Model:
    try:
        model = runpy.run_path(str(paths.CUSTOM_MODEL))["build"](shape, classes, plan.dropout, plan.filters)
        outputs = np.asarray(model(np.random.default_rng(0).normal(size=(4, *shape)).astype(np.float32)))
    except Exception as error:
        raise UserError(f"{paths.CUSTOM_MODEL}: build() failed. Correct this: {error!r}") from None
    if outputs.shape != (4, classes):
        raise UserError(f"{paths.CUSTOM_MODEL}: the model gives {outputs.shape[1:]}. It must give {classes} numbers.")
    if (outputs >= 0).all() and np.allclose(outputs.sum(1), 1):
        raise UserError(f"{paths.CUSTOM_MODEL}: the model ends in a softmax. Remove it: calibration adds its own.")
    return model
