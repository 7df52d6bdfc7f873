"""Scores, defined as scikit-learn defines them."""

from dataclasses import dataclass

import numpy as np

MOST_CURVE_POINTS = 10**7


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom != 0)


@dataclass
class Tally:
    """Counts for each class, on the last axis. Resampling gives many tallies at once."""

    hits: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, predictions: np.ndarray, classes: int) -> "Tally":
        parts = (labels[labels == predictions], labels, predictions)
        return cls(*(np.bincount(part, minlength=classes).astype(float) for part in parts))

    def f_score(self, beta: float = 1) -> np.ndarray:
        return ratio((1 + beta**2) * self.hits, beta**2 * self.actual + self.predicted)

    def per_class(self, beta: float) -> dict[str, np.ndarray]:
        negatives = self.actual.sum() - self.actual
        return {
            "precision": ratio(self.hits, self.predicted),
            "recall": ratio(self.hits, self.actual),
            "f1": self.f_score(),
            "f_beta": self.f_score(beta),
            "specificity": ratio(negatives - (self.predicted - self.hits), negatives),
        }

    def macro(self, values: np.ndarray) -> np.ndarray:
        """The mean over the classes that occur, as a label or as a prediction."""
        return values.mean(-1, where=self.actual + self.predicted > 0)

    def headlines(self) -> dict[str, np.ndarray]:
        return {
            "accuracy": self.hits.sum(-1) / self.actual.sum(-1),
            "balanced_accuracy": ratio(self.hits, self.actual).mean(-1, where=self.actual > 0),
            "f1_macro": self.macro(self.f_score()),
        }

    def matthews(self) -> float:
        total = self.actual.sum()
        spread = np.sqrt((total**2 - self.predicted @ self.predicted) * (total**2 - self.actual @ self.actual))
        return float(ratio(self.hits.sum() * total - self.actual @ self.predicted, spread))


@dataclass
class Curve:
    """What each threshold, from the highest down, lets through."""

    thresholds: np.ndarray
    true: np.ndarray
    false: np.ndarray

    @classmethod
    def of(cls, positive: np.ndarray, scores: np.ndarray) -> "Curve":
        order = np.argsort(-scores)
        last = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
        true = np.cumsum(positive[order])[last]
        return cls(scores[order][last], true, last + 1 - true)

    @property
    def defined(self) -> bool:
        return bool(self.true[-1] and self.false[-1])

    @property
    def recall(self) -> np.ndarray:
        return self.true / self.true[-1]

    @property
    def precision(self) -> np.ndarray:
        return self.true / (self.true + self.false)

    def roc(self, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """False and true positive rates, thinned to about `most` points along the curve."""
        x, y = np.append(0, self.false / self.false[-1]), np.append(0, self.recall)
        kept = np.unique(np.searchsorted(x + y, np.linspace(0, 2, most))) if most else slice(None)
        return x[kept], y[kept]

    def auc(self) -> float:
        return float(np.trapezoid(*self.roc()[::-1]))


@dataclass
class Results:
    """A model's answers on some images, beside the truth."""

    labels: np.ndarray
    predictions: np.ndarray
    probabilities: np.ndarray

    @property
    def right(self) -> np.ndarray:
        return self.labels == self.predictions

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities[np.arange(len(self.labels)), self.predictions]

    def tally(self) -> Tally:
        return Tally.of(self.labels, self.predictions, self.probabilities.shape[1])

    def curve(self, label: int) -> Curve:
        return Curve.of(self.labels == label, self.probabilities[:, label])

    def overall_curve(self) -> Curve:
        """With two classes, the second's. Else the micro average, from every nth image if there are very many."""
        classes = self.probabilities.shape[1]
        if classes == 2 and (curve := self.curve(1)).defined:
            return curve
        some = slice(None, None, 1 + self.probabilities.size // MOST_CURVE_POINTS)
        return Curve.of((self.labels[some, None] == np.arange(classes)).ravel(), self.probabilities[some].ravel())

    def class_aucs(self) -> np.ndarray:
        """NaN for a class that is absent, or alone."""
        curves = map(self.curve, range(self.probabilities.shape[1]))
        return np.array([curve.auc() if curve.defined else np.nan for curve in curves])

    def confusion(self) -> np.ndarray:
        classes = self.probabilities.shape[1]
        return np.bincount(self.labels * classes + self.predictions, minlength=classes**2).reshape(classes, classes)

    def confused_pairs(self, most: int) -> list[tuple[int, int, int]]:
        """Label, prediction and count."""
        pairs, counts = np.unique(np.stack([self.labels, self.predictions], 1)[~self.right], axis=0, return_counts=True)
        return [
            (int(pairs[at, 0]), int(pairs[at, 1]), int(counts[at])) for at in np.argsort(-counts, kind="stable")[:most]
        ]

    def reliability(self, bins: int = 15) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Mean confidence, accuracy and count, for each bin of confidence that holds anything."""
        place = np.minimum((self.confidence * bins).astype(int), bins - 1)
        count, confidence, right = (
            np.bincount(place, weights, bins) for weights in (None, self.confidence, self.right)
        )
        return confidence[count > 0] / count[count > 0], right[count > 0] / count[count > 0], count[count > 0]

    def scores(self, beta: float) -> dict[str, float]:
        """A score that is undefined here is left out. With two classes, a bare name is the second class's score."""
        tally, aucs = self.tally(), self.class_aucs()
        scores: dict[str, float | np.ndarray] = dict(tally.headlines())
        for name, values in tally.per_class(beta).items():
            scores |= {
                f"{name}_macro": tally.macro(values),
                f"{name}_weighted": np.average(values, weights=tally.actual),
            }
            if len(values) == 2:
                scores[name] = values[1]
        if np.isfinite(aucs).any():
            scores["auc"] = np.nanmean(aucs)
        own = self.probabilities[np.arange(len(self.labels)), self.labels].astype(float)
        confidence, accuracy, count = self.reliability()
        scores |= {
            "log_loss": -np.log(own.clip(np.finfo(float).eps)).mean(),
            "matthews": tally.matthews(),
            "calibration_error": np.average(np.abs(confidence - accuracy), weights=count),
        }
        return {name: float(value) for name, value in scores.items()}
