"""A linear head on embeddings. It is small enough for NumPy, so searching it never waits for TensorFlow."""

import numpy as np

from pixelproof.core.settings import Params
from pixelproof.models.calibration import softmax
from pixelproof.models.examples import Task


class Head:
    """Softmax regression on standardised features, with dropout, by Adam at a rate that falls to zero."""

    def __init__(self, task: Task, plan: Params) -> None:
        self.plan, self.class_weights = plan, task.class_weights(plan.train.class_weights)
        self.mean, deviation = task.train.moments((0,))
        self.scale = 1 / (deviation + 0.1 * np.median(deviation) + 1e-6)  # a feature that never fired stays quiet
        shape = (len(self.mean) + 1, len(self.class_weights))  # the last row is the bias
        self.weights, self.momentum, self.variance = np.zeros((3, *shape), np.float32)
        self.steps = np.zeros((), int)

    def step(
        self, inputs: np.ndarray, labels: np.ndarray, done: float, rng: np.random.Generator, flips: np.ndarray
    ) -> np.ndarray:
        dropout, smoothing = self.plan.dropout, self.plan.train.label_smoothing
        kept = np.frombuffer(rng.bytes(inputs.size), np.uint8).reshape(inputs.shape) >= round(256 * dropout)
        features = (inputs - self.mean) * (self.scale / (1 - dropout)) * kept
        logits = features @ self.weights[:-1] + self.weights[-1]
        error = softmax(logits) - smoothing / logits.shape[1]
        error[np.arange(len(labels)), labels] -= 1 - smoothing
        error *= self.class_weights[labels, None] / len(labels)
        gradient = np.vstack([features.T @ error, error.sum(0)])
        self.steps += 1
        self.momentum += 0.1 * (gradient - self.momentum)
        self.variance += 0.001 * (gradient**2 - self.variance)
        rate = self.plan.lr * (1 - done) * (1 - 0.999 ** int(self.steps)) ** 0.5 / (1 - 0.9 ** int(self.steps))
        self.weights -= rate * self.momentum / (np.sqrt(self.variance) + 1e-8)
        return logits

    def dense(self) -> list[np.ndarray]:
        """The kernel and bias that do the same to features as they come."""
        kernel = self.weights[:-1] * self.scale[:, None]
        return [kernel, self.weights[-1] - self.mean @ kernel]

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        kernel, bias = self.dense()
        return inputs @ kernel + bias

    def state(self) -> list[np.ndarray]:
        return [array.copy() for array in (self.weights, self.momentum, self.variance, self.steps)]

    def restore(self, state: list[np.ndarray]) -> None:
        self.weights, self.momentum, self.variance, self.steps = (array.copy() for array in state)
