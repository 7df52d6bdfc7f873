"""Find labels that are probably wrong, by how far each leads the other classes: from -1, surely wrong, to 1."""

import numpy as np

from pixelproof.core.arrays import pieces_of
from pixelproof.data.dataset import Dataset
from pixelproof.models.calibration import lead, softmax
from pixelproof.models.examples import Examples, Task
from pixelproof.models.fit import Fitted


def judge_labels(fitted: Fitted, task: Task, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """For each training and validation image: its label's margin, and the class that is its closest rival."""
    rows = data.rows("train", "validation")
    known = task.plain(rows, data.label[rows])
    if known.embedded:  # a head learns every label by heart within a few epochs, right or wrong
        return left_out_margins(known.embedded.validation, data.group[rows], len(task.facts.classes))
    if seen := fitted.seen:
        return (seen.margin[rows] / np.maximum(seen.sightings[rows], 1)).astype(np.float32), seen.rival[rows]
    return lead(softmax(fitted.logits(known) / fitted.calibrated(task)[0]), data.label[rows])


def left_out_margins(examples: Examples, groups: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Judge each label by a ridge regression on the other groups' images, so that no copy vouches for it.

    One fit gives all of those regressions, in closed form. A group that spans two pieces is left out a part at a time.
    """
    mean, scale = examples.feature_scaling()
    shares = (np.bincount(examples.labels, minlength=classes) / len(examples)).astype(np.float32)
    pieces = list(pieces_of(np.argsort(groups, kind="stable"), examples.originals))

    def centred(piece: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (examples[piece].read() - mean) * scale, (examples.labels[piece, None] == np.arange(classes)) - shares

    width = len(mean)
    gram, moments = width * np.eye(width), np.zeros((width, classes))  # the penalty weighs as much as one image
    for features, targets in map(centred, pieces):
        gram += features.T @ features
        moments += features.T @ targets
    inverse = np.linalg.inv(gram).astype(np.float32)
    weights = inverse @ moments.astype(np.float32)

    margins, rivals = np.zeros(len(examples), np.float32), np.zeros(len(examples), int)
    for piece in pieces:
        features, targets = centred(piece)
        errors, pull = targets - features @ weights, features @ inverse
        for members in np.split(np.arange(len(piece)), np.flatnonzero(np.diff(groups[piece])) + 1):
            leverage = pull[members] @ features[members].T
            errors[members] = np.linalg.solve(np.eye(len(members)) - leverage, errors[members])
        margins[piece], rivals[piece] = lead(targets - errors + shares, examples.labels[piece])
    return margins.clip(-1, 1), rivals
