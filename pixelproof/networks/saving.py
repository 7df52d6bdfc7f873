"""Save a network as one whole model, from uint8 pixels to calibrated probabilities."""

from pathlib import Path

import keras
import tensorflow as tf
from keras import layers
from tabulate import tabulate

from pixelproof.inference.classifier import KERAS, LITE
from pixelproof.networks.lite import to_lite


def save_network(network: keras.Model, folder: Path, temperature: float, mirror: bool) -> str:
    """Returns a summary of its layers. With `mirror`, it averages over each image and its mirror image."""
    pixels = keras.Input(network.input_shape[1:], dtype="uint8", name="pixels")
    x = keras.ops.cast(pixels, "float32")
    logits = layers.Average()([network(x), network(keras.ops.flip(x, axis=2))]) if mirror else network(x)
    model = keras.Model(pixels, layers.Softmax(name="probabilities")(layers.Rescaling(1 / temperature)(logits)))
    model.save(folder / KERAS)
    (folder / LITE).write_bytes(to_lite(model))
    rows = [(layer.name, type(layer).__name__, _output_shape(layer), layer.count_params()) for layer in network.layers]
    table = tabulate(rows, ("Layer", "Type", "Output", "Parameters"), intfmt=",")
    return f"{table}\n\nTotal parameters: {network.count_params():,}"


def load_network(folder: Path) -> tuple[keras.Model, tf.TensorSpec]:
    """The whole model, and the input that it takes."""
    model = keras.saving.load_model(folder / KERAS, compile=False)
    return model, tf.TensorSpec(model.input_shape, tf.uint8, "pixels")


def _output_shape(layer: keras.Layer) -> str:
    shapes = (tensor.shape[1:] for tensor in keras.tree.flatten(layer._inbound_nodes[-1].output_tensors))
    return ", ".join(" × ".join(map(str, shape)) for shape in shapes)
