"""Find labels that are probably wrong, by how far each leads the other classes: from -1, surely wrong, to 1."""

import numpy as np

from pixelproof.core.arrays import pieces_of
from pixelproof.models.calibration import softmax
from pixelproof.models.examples import Examples, Task
from pixelproof.models.fit import Fitted


def label_margins(fitted: Fitted, task: Task, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    known = task.plain(rows, labels)
    if known.embedded:  # a head learns every label by heart within a few epochs, right or wrong
        return left_out_margins(known.embedded.validation, len(task.facts.classes))
    if fitted.seen:
        return (fitted.seen.margin[rows] / np.maximum(fitted.seen.sightings[rows], 1)).astype(np.float32)
    return _lead(softmax(fitted.logits(known) / fitted.calibrated(task)[0]), labels)


def left_out_margins(examples: Examples, classes: int) -> np.ndarray:
    """Judge each label by a ridge regression on all the other images. One fit gives all of those, in closed form."""
    mean, scale = examples.feature_scaling()
    shares = (np.bincount(examples.labels, minlength=classes) / len(examples)).astype(np.float32)
    pieces = [examples[piece] for piece in pieces_of(np.arange(len(examples)), examples.originals)]

    def centred(piece: Examples) -> tuple[np.ndarray, np.ndarray]:
        return (piece.read() - mean) * scale, (piece.labels[:, None] == np.arange(classes)) - shares

    width = len(mean)
    gram, moments = width * np.eye(width), np.zeros((width, classes))  # the penalty weighs as much as one image
    for features, targets in map(centred, pieces):
        gram += features.T @ features
        moments += features.T @ targets
    inverse = np.linalg.inv(gram).astype(np.float32)
    weights = inverse @ moments.astype(np.float32)

    def margins(piece: Examples) -> np.ndarray:
        features, targets = centred(piece)
        leverage = (features @ inverse * features).sum(1, keepdims=True)
        return _lead((features @ weights - leverage * targets) / (1 - leverage) + shares, piece.labels)

    return np.concatenate([margins(piece) for piece in pieces]).clip(-1, 1)


def _lead(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    own = labels[:, None] == np.arange(scores.shape[1])
    return (scores[own] - np.where(own, -np.inf, scores).max(1)).astype(np.float32)
