"""Turn scores into probabilities that mean what they say, and choose thresholds. All on validation images."""

import numpy as np

from pixelproof.core.errors import UserError

SURE_FLOOR = 0.75


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(log_softmax(logits))


def lead(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each label's score is above the best other class's, and that class."""
    own = labels[:, None] == np.arange(scores.shape[1])
    others = np.where(own, -np.inf, scores)
    return (scores[own] - others.max(1)).astype(np.float32), others.argmax(1)


def calibrate(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, float]:
    """The temperature that gives the lowest log loss, and that loss.

    The targets allow for a little doubt, which shrinks as the split grows: without it, a split that happens to hold
    no mistake would ask for certainty.
    """
    logits = logits.astype(np.float64) - logits.mean(1, keepdims=True)
    doubt = 0.5 / (len(labels) + 1)
    own = logits[np.arange(len(labels)), labels]
    target = (1 - doubt) * own - doubt * own / (logits.shape[1] - 1)  # the other logits sum to -own
    low, high = np.log((logits.std() or 1) * np.array([1e-3, 1e3]))
    for _ in range(24):  # the loss is convex in 1 / temperature, so bisect on its slope
        temperature = np.exp((low + high) / 2)
        slope = np.average((softmax(logits / temperature) * logits).sum(1) - target, weights=weights)
        low, high = (np.log(temperature), high) if slope > 0 else (low, np.log(temperature))
    losses = (own - target) / temperature - log_softmax(logits / temperature)[np.arange(len(labels)), labels]
    return float(temperature), float(np.average(losses, weights=weights))


def _cuts(scores: np.ndarray, hits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each distinct score from the top down: a threshold just below it, and the images and hits above that."""
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order].astype(np.float64)
    last = np.flatnonzero(np.append(np.diff(ranked) < 0, True))
    return (ranked[last] + np.append(ranked, 0)[last + 1]) / 2, last + 1, np.cumsum(hits[order])[last]


def unsure_below(confidence: np.ndarray, right: np.ndarray, accuracy: float) -> float:
    """The lowest confidence from which answers are right as often as wanted.

    A good model meets that with all of its answers, even its guesses, so there is also a floor.
    """
    thresholds, taken, hits = _cuts(confidence, right)
    return max(0.5, min(accuracy, SURE_FLOOR), float(thresholds[hits >= accuracy * taken].min(initial=1.0)))


def threshold_for(
    scores: np.ndarray, positive: np.ndarray, precision: float | None, recall: float | None
) -> float | None:
    """The threshold that meets the wanted precision with the most recall, or the other way round.

    Of several that tie, it is the one that exceeds what is wanted by most.
    """
    if not precision and not recall:
        return None
    thresholds, taken, hits = _cuts(scores, positive)
    if recall and positive.any():
        precisions = np.where(hits >= recall * hits[-1], hits / taken, -1)
        return float(thresholds[precisions == precisions.max()].min())
    if precision and (hits >= precision * taken).any():
        found = np.where(hits >= precision * taken, hits, -1)
        return float(thresholds[found == found.max()].max())
    raise UserError(
        f"params.yaml: no threshold gives train.wanted_{'precision' if precision else 'recall'} {precision or recall} "
        f"on the validation split, where the best precision is {(hits / taken).max():.2f}. Ask for less."
    )
