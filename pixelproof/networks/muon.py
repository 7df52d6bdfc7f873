"""The fast CNN's optimiser."""

from typing import Any

import keras
import tensorflow as tf

# Multiples of `lr`, which thereby stays on Adam's scale.
KERNEL_RATE, OTHER_RATE = 120, 20
MOMENTUM = 0.6


class Muon(keras.optimizers.Adam):
    """Convolutions step along their orthogonalised momentum, at a fixed norm. All else is left to Adam."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if len(variable.shape) != 4:
            super().update_step(gradient, variable, learning_rate * OTHER_RATE)
            return
        slot = self._momentums[self._get_variable_index(variable)]
        momentum = MOMENTUM * slot.value + gradient
        outputs = variable.shape[3]
        direction = _orthogonalised(tf.reshape(gradient + MOMENTUM * momentum, (-1, outputs)))
        kernel = tf.nn.l2_normalize(variable) * outputs**0.5
        self.assign(slot, momentum)
        self.assign(variable, kernel - learning_rate * KERNEL_RATE * tf.reshape(direction, variable.shape))


def _orthogonalised(matrix: Any) -> Any:
    """Three Newton-Schulz steps bring all singular values near to 1. On the small Gram matrix they cost half."""
    matrix = tf.nn.l2_normalize(matrix)
    gram, identity = tf.matmul(matrix, matrix, transpose_a=True), tf.eye(matrix.shape[1])
    factor = identity
    for _ in range(3):
        step = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        factor, gram = factor @ step, step @ gram @ step
    return matrix @ factor
