"""Train in bfloat16 where that is quicker. Models are always saved in float32, from stock layers."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import tensorflow as tf
from keras import layers

from pixelproof.networks import GPUS


def best_precision() -> str:
    """bfloat16 only where the hardware has it: emulated, it is slower than float32."""
    if GPUS:
        capability = tf.config.experimental.get_device_details(GPUS[0]).get("compute_capability", (0, 0))
        return "bfloat16" if capability >= (8, 0) else "float32"
    with suppress(OSError):
        if "avx512_bf16" in Path("/proc/cpuinfo").read_text() and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0":
            return "bfloat16"
    return "float32"


def layer_options(precision: str | None) -> tuple[str, Any, Any]:
    """The dtype, and the classes for convolution and batch norm. No `precision` means the model that is saved."""
    if not precision:
        return "float32", layers.Conv2D, layers.BatchNormalization
    return "mixed_bfloat16" if precision == "bfloat16" else "float32", RoomyConv, FusedBatchNorm


class RoomyConv(layers.Conv2D):
    """The stock layer's results. With AVX2, oneDNN learns fifty times slower on a map under 3 × 3."""

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        if (self.padding, self.strides, self.dilation_rate) != ("same", (1, 1), (1, 1)):
            return super().convolution_op(inputs, kernel)
        height, width = tf.unstack(tf.shape(inputs))[1:3]
        margins = [[0, 0], [0, tf.maximum(3 - height, 0)], [0, tf.maximum(3 - width, 0)], [0, 0]]
        outputs = tf.nn.conv2d(tf.pad(inputs, margins), kernel, 1, "SAME")
        outputs = tf.slice(outputs, [0, 0, 0, 0], [-1, height, width, -1])
        return tf.ensure_shape(outputs, (*inputs.shape[:3], self.filters))


class FusedBatchNorm(layers.BatchNormalization):
    """The stock layer's weights, on one kernel that works in bfloat16. It serves in training alone."""

    def call(self, inputs: Any, training: bool = False) -> Any:
        stored = {"mean": self.moving_mean.value, "variance": self.moving_variance.value}
        scale = self.gamma.value if self.scale else tf.ones(self.beta.shape)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs, scale, self.beta.value, **stored, epsilon=self.epsilon, is_training=training,
            exponential_avg_factor=1 - self.momentum,
        )  # fmt: skip
        if training:
            self.moving_mean.assign(mean)
            self.moving_variance.assign(variance)
        return outputs
