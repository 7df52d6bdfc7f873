"""A scikit-learn model with its scaling and calibration, taking uint8 pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import skops.io
from scipy.special import softmax

FLOOR = 1e-3  # a forest's vote of zero is not a probability of zero
_TRUSTED = ["sklearn.tree._tree.Tree", "sklearn.linear_model._sgd_fast.Hinge"]


@dataclass
class Estimator:
    model: Any
    mean: np.ndarray
    deviation: np.ndarray
    temperature: float = 1.0

    def inputs(self, pixels: np.ndarray) -> np.ndarray:
        return ((pixels - self.mean) / self.deviation).reshape(len(pixels), -1)

    def logits(self, pixels: np.ndarray) -> np.ndarray:
        if not hasattr(self.model, "decision_function"):
            return np.log(self.model.predict_proba(self.inputs(pixels)) + FLOOR)
        scores = self.model.decision_function(self.inputs(pixels))
        return scores if scores.ndim == 2 else np.stack([np.zeros_like(scores), scores], axis=1)

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        return softmax(self.logits(pixels).astype(np.float64) / self.temperature, axis=1)

    def save(self, path: Path) -> None:
        """Not as a pickle, which would run whatever a shared store holds."""
        skops.io.dump(vars(self), path)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**skops.io.load(path, trusted=_TRUSTED))
