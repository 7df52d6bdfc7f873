"""Gradient steps for Keras networks."""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from pixelproof.augment.transform import alter
from pixelproof.core.console import muted
from pixelproof.core.kinds import USES
from pixelproof.core.settings import AUTO, Params
from pixelproof.models.examples import Task
from pixelproof.networks import GPUS
from pixelproof.networks.fast_cnn import fast_cnn
from pixelproof.networks.muon import Muon
from pixelproof.networks.plain import plain_network
from pixelproof.networks.precision import best_precision
from pixelproof.networks.pretrained import unfreeze_last_blocks
from pixelproof.networks.saving import save_network

FINE_TUNING = {"train.epochs": 3, "train.batch_size": 16}
FINE_TUNING_RATE = 0.1  # of `lr`


class NetworkLearner:
    """Trains a model that takes pixels from 0 to 255 and gives logits."""

    def __init__(
        self,
        build: Callable[[str | None], Any],
        precision: str | None,
        optimizer: Any,
        rate: Callable[[float], float],
        task: Task,
        plan: Params,
    ) -> None:
        self.model = model = build(precision)
        self.for_saving = partial(build, None) if precision else lambda: model
        self.optimizer, self.plan, self.rate = optimizer, plan, rate
        self.class_weights = task.class_weights(plan.train.class_weights)
        self.strategy = tf.distribute.get_strategy()
        self.chosen: dict[str, Any] = {
            "train.device": "GPU" if GPUS else "CPU",
            "train.precision": precision or "float32",
            "train.replicas": self.strategy.num_replicas_in_sync,
        }
        optimizer.build(model.trainable_variables)
        pixels, size = tf.TensorSpec((None, *model.input_shape[1:]), tf.uint8), tf.TensorSpec([2], tf.int32)
        batch = [pixels, size, tf.TensorSpec([None], tf.int32), tf.TensorSpec((), tf.float32)]
        self._step = tf.function(self._distributed_step, batch, autograph=False)
        self._logits = tf.function(lambda *images: model(self._resized(*images)), [pixels, size], autograph=False)

    def step(
        self, inputs: np.ndarray, labels: np.ndarray, done: float, rng: np.random.Generator, flips: np.ndarray
    ) -> np.ndarray:
        if self.plan.augment.fresh:
            inputs = alter(inputs, self.plan.augment, rng, flips)
        size = self.size(inputs.shape[1:3], done)
        return self._step(inputs, size, labels.astype(np.int32), np.float32(self.rate(done))).numpy()

    def size(self, full: tuple[int, ...], done: float) -> np.ndarray:
        return np.array(full, np.int32)

    def _resized(self, images: Any, size: Any) -> Any:
        images = tf.cast(images, tf.float32)
        return tf.image.resize(images, size) if self.model.input_shape[1] is None else images

    def _distributed_step(self, images: Any, size: Any, labels: Any, rate: Any) -> Any:
        """Every worker reads the same batch, and each replica learns from its share."""
        self.optimizer.learning_rate.assign(rate)
        images = self._resized(images, size)
        count, replicas = tf.shape(labels)[0], self.strategy.num_replicas_in_sync
        if replicas == 1:
            return self._learn(images, labels, count)

        def share() -> Any:
            number = tf.distribute.get_replica_context().replica_id_in_sync_group
            part = slice(count * number // replicas, count * (number + 1) // replicas)
            return self._learn(images[part], labels[part], count)

        return self.strategy.gather(self.strategy.run(share), axis=0)

    def _learn(self, images: Any, labels: Any, count: Any) -> Any:
        classes, smoothing = len(self.class_weights), self.plan.train.label_smoothing
        with tf.GradientTape() as tape:
            logits = self.model(images, training=True)
            targets = tf.one_hot(labels, classes) * (1 - smoothing) + smoothing / classes
            losses = -tf.reduce_sum(targets * tf.nn.log_softmax(logits), 1) * tf.gather(self.class_weights, labels)
            loss = tf.reduce_sum(losses) / tf.cast(count, tf.float32)
            loss += sum(self.model.losses) / self.strategy.num_replicas_in_sync
        variables = self.model.trainable_variables
        self.optimizer.apply(tape.gradient(loss, variables), variables)
        return logits

    def logits(self, inputs: np.ndarray, done: float = 1) -> np.ndarray:
        """At the size of the step at `done`, which is the one that batch norm's statistics fit."""
        return self._logits(inputs, self.size(inputs.shape[1:3], done)).numpy()

    def final_logits(self, inputs: np.ndarray) -> np.ndarray:
        """As the saved model will give them."""
        logits = self.logits(inputs)
        return (logits + self.logits(inputs[:, :, ::-1])) / 2 if self.mirrors else logits

    @property
    def mirrors(self) -> bool:
        """Whether the saved model averages over each image and its mirror image."""
        return False

    def state(self) -> list[np.ndarray]:
        return [np.array(variable.numpy()) for variable in (*self.model.variables, *self.optimizer.variables)]

    def restore(self, state: list[np.ndarray]) -> None:
        for variable, value in zip((*self.model.variables, *self.optimizer.variables), state, strict=True):
            variable.assign(value)

    def save(self, folder: Path, temperature: float) -> str:
        network = self.for_saving()
        network.set_weights(self.model.get_weights())
        return save_network(network, folder, temperature, self.mirrors)


class FastLearner(NetworkLearner):
    """With the habits that make the fast CNN fast."""

    def size(self, full: tuple[int, ...], done: float) -> np.ndarray:
        """Early steps learn coarse shapes, which smaller images show for half the arithmetic."""
        may_grow = min(full) >= 32 and self.plan.train.patience is None  # early stopping could keep a coarse model
        scale = 1 if not may_grow or done >= 0.6 else 0.75 if done >= 0.3 else 0.625
        return np.round(np.multiply(full, scale)).astype(np.int32)

    @property
    def mirrors(self) -> bool:
        return self.plan.augment.mirror


def new_learner(task: Task, plan: Params, distribute: bool) -> NetworkLearner:
    wanted = best_precision() if plan.train.precision == AUTO else plan.train.precision
    precision = wanted if "train.precision" in USES[plan.model.kind] else None
    with _fresh_start(plan, distribute):
        if plan.model.kind == "cnn":
            build = partial(fast_cnn, task.train.sample(500).read().astype(np.float32), len(task.facts.classes), plan)
            optimizer = Muon(plan.lr, beta_1=0.85, beta_2=0.98)
            return FastLearner(build, precision, optimizer, lambda done: plan.lr * (1 - done), task, plan)
        adam = plan.train.optimizer == "adam"
        rate = plan.lr if adam else 10 * plan.lr  # SGD wants about ten times Adam's rate
        optimizer = keras.optimizers.Adam(rate) if adam else keras.optimizers.SGD(rate, momentum=0.9)
        return NetworkLearner(partial(plain_network, task, plan), precision, optimizer, lambda done: rate, task, plan)


def fine_tuner(whole_network: Callable[[], Any], task: Task, plan: Params, distribute: bool) -> NetworkLearner:
    def rate(done: float) -> float:
        return FINE_TUNING_RATE * plan.lr * min(10 * done, 1 - done)  # a warm-up spares the pretrained weights

    with _fresh_start(plan, distribute):
        model = whole_network()
        unfreeze_last_blocks(model)
        return NetworkLearner(lambda precision: model, None, keras.optimizers.Adam(), rate, task, plan)


def _fresh_start(plan: Params, distribute: bool) -> Any:
    scope = _strategy(distribute).scope()
    if not distribute:
        keras.backend.clear_session()  # or a long search keeps every trial's graph
    keras.utils.set_random_seed(plan.seed)
    return scope


@cache
def _strategy(distribute: bool) -> Any:
    """Across machines if TF_CONFIG names them, else across this machine's GPUs, else on one device."""
    with muted():
        if distribute and os.environ.get("TF_CONFIG"):
            return tf.distribute.MultiWorkerMirroredStrategy()
        return tf.distribute.MirroredStrategy() if distribute and len(GPUS) > 1 else tf.distribute.get_strategy()
