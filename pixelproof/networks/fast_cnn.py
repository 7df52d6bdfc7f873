"""A small network that learns in very few epochs, after the ideas of Keller Jordan's airbench (arXiv 2404.00498)."""

import math
from typing import Any

import keras
import numpy as np
from keras import layers
from numpy.lib.stride_tricks import sliding_window_view

from pixelproof.core.settings import Params
from pixelproof.networks.precision import layer_options


def fast_cnn(sample: np.ndarray, classes: int, plan: Params, precision: str | None) -> keras.Model:
    """From pixels to logits. With a `precision` it is built for training; without, from stock float32 layers."""
    dtype, conv, batch_norm = layer_options(precision)
    rng = np.random.default_rng(plan.seed)
    stride = math.ceil(max(sample.shape[1:3]) / 48)
    mean, deviation = float(sample.mean()), max(float(sample.std()), 1)

    def convolve(x: Any, kernel: np.ndarray, **options: Any) -> Any:
        layer = conv(
            kernel.shape[3], kernel.shape[:2], use_bias=False, kernel_initializer="zeros", dtype=dtype, **options
        )
        y = layer(x)
        layer.kernel.assign(kernel)
        return y

    def stage(x: Any, width: int, pool: bool) -> Any:
        x = convolve(x, _near_identity(x.shape[3], width, rng), padding="same")
        x = layers.MaxPooling2D(dtype=dtype)(x) if pool else x
        return layers.ReLU(dtype=dtype)(batch_norm(momentum=0.6, epsilon=1e-4, scale=False, dtype=dtype)(x))

    pixels = keras.Input((None, None, sample.shape[3]) if precision else sample.shape[1:])
    x = layers.Rescaling(1 / deviation, -mean / deviation)(pixels)
    whitening = _whitening((sample - mean) / deviation, stride + 1)
    x = convolve(x, whitening, strides=stride, activation="relu", trainable=False, name="whitening")
    side = (min(sample.shape[1:3]) - 1) // stride
    for width in plan.filters:
        x = stage(stage(x, width, pool=side >= 4), width, pool=False)
        side = side // 2 if side >= 4 else side
    x = layers.Dropout(plan.dropout, seed=plan.seed)(layers.GlobalMaxPooling2D(dtype=dtype)(x))
    start = keras.initializers.RandomNormal(stddev=0.01, seed=plan.seed)
    x = layers.Dense(classes, use_bias=False, kernel_initializer=start)(layers.Rescaling(3.7 / x.shape[1] ** 0.5)(x))
    return keras.Model(pixels, x, name="fast_cnn")


def _whitening(images: np.ndarray, side: int) -> np.ndarray:
    """Filters that decorrelate small patches, each beside its negative so that the ReLU loses nothing."""
    windows = sliding_window_view(images, (side, side), axis=(1, 2))[:, ::2, ::2]  # type: ignore[call-overload]
    patches = windows.transpose(0, 1, 2, 4, 5, 3).reshape(-1, side * side * images.shape[3])
    variances, directions = np.linalg.eigh(patches.T @ patches / len(patches))
    filters = (directions / np.sqrt(variances + 5e-4))[:, ::-1][:, :16].reshape(side, side, images.shape[3], -1)
    return np.concatenate([filters, -filters], axis=3).astype(np.float32)


def _near_identity(inputs: int, outputs: int, rng: np.random.Generator) -> np.ndarray:
    """A kernel that passes its input on, with random filters for any further outputs."""
    kernel = rng.uniform(-1, 1, (3, 3, inputs, outputs)).astype(np.float32) / math.sqrt(9 * inputs)
    passed = np.arange(min(inputs, outputs))
    kernel[..., passed] = 0
    kernel[1, 1, passed, passed] = 1
    return kernel
