"""A head on embeddings. It is small enough for NumPy, so searching it never waits for TensorFlow."""

import numpy as np

from pixelproof.core.settings import Params
from pixelproof.models.calibration import softmax
from pixelproof.models.examples import Task

HIDDEN = 256


class Head:
    """A linear layer, which suits few images, plus a hidden layer beside it, which gains from many.

    It learns from standardised features, with dropout, by Adam at a rate that falls to zero.
    """

    def __init__(self, task: Task, plan: Params) -> None:
        self.plan, self.class_weights = plan, task.class_weights(plan.train.class_weights)
        self.mean, self.scale = task.train.feature_scaling()
        width, classes = len(self.mean), len(self.class_weights)
        # The linear kernel, its bias, and the kernels into and out of the hidden layer.
        shapes = ((width, classes), (classes,), (width, HIDDEN), (HIDDEN, classes))
        self.weights, self.momenta, self.variances = ([np.zeros(s, np.float32) for s in shapes] for _ in range(3))
        self.weights[2] += np.random.default_rng(plan.seed).normal(0, width**-0.5, shapes[2])
        self.steps = np.zeros((), int)

    def step(
        self, inputs: np.ndarray, labels: np.ndarray, done: float, rng: np.random.Generator, flips: np.ndarray
    ) -> np.ndarray:
        dropout, smoothing = self.plan.dropout, self.plan.train.label_smoothing
        kept = np.frombuffer(rng.bytes(inputs.size), np.uint8).reshape(inputs.shape) >= round(256 * dropout)
        features = (inputs - self.mean) * (self.scale / (1 - dropout)) * kept
        logits, hidden = self._forward(features)
        error = softmax(logits) - smoothing / logits.shape[1]
        error[np.arange(len(labels)), labels] -= 1 - smoothing
        error *= self.class_weights[labels, None] / len(labels)
        hidden_error = error @ self.weights[3].T * (hidden > 0)
        gradients = (features.T @ error, error.sum(0), features.T @ hidden_error, hidden.T @ error)
        self.steps += 1
        for arrays in zip(self.weights, self.momenta, self.variances, gradients, strict=True):
            _adam(*arrays, self.plan.lr * (1 - done), int(self.steps))
        return logits

    def _forward(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        linear, bias, inward, outward = self.weights
        hidden = np.maximum(features @ inward, 0)
        return features @ linear + bias + hidden @ outward, hidden

    def logits(self, inputs: np.ndarray, done: float = 1) -> np.ndarray:
        return self._forward((inputs - self.mean) * self.scale)[0]

    def state(self) -> list[np.ndarray]:
        return [array.copy() for array in self._arrays()]

    def restore(self, state: list[np.ndarray]) -> None:
        for array, saved in zip(self._arrays(), state, strict=True):
            array[...] = saved

    def _arrays(self) -> list[np.ndarray]:
        return [*self.weights, *self.momenta, *self.variances, self.steps]


def _adam(
    weights: np.ndarray, momentum: np.ndarray, variance: np.ndarray, gradient: np.ndarray, rate: float, steps: int
) -> None:
    """In place, with the gradient as scratch space: new arrays would take longer than the rest of the step."""
    gradient += 1e-15  # or a dead unit's moments decay into subnormal numbers, which are very slow
    momentum *= 0.9
    momentum += gradient
    variance *= 0.999
    variance += np.square(gradient, out=gradient)
    np.sqrt(variance, out=gradient)
    gradient += 1e-7
    np.divide(momentum, gradient, out=gradient)
    gradient *= rate * 0.1 / (1 - 0.9**steps) * ((1 - 0.999**steps) / 0.001) ** 0.5
    weights -= gradient
