"""Convert a Keras model to LiteRT."""

import keras
import tensorflow as tf

from pixelproof.core.console import muted


def to_lite(model: keras.Model, quantise: bool = False) -> bytes:
    """The copy takes one image at a time, as uint8."""
    spec = tf.TensorSpec((1, *model.input_shape[1:]), tf.uint8, "pixels")
    function = tf.function(
        lambda pixels: model(tf.cast(pixels, model.inputs[0].dtype), training=False), autograph=False
    )
    with muted():
        converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function(spec)])
        converter.optimizations = [tf.lite.Optimize.DEFAULT] if quantise else []
        return converter.convert()
