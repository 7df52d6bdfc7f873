"""Where a model looks. Covering parts of the image works for every kind of model, and needs no gradients."""

from collections.abc import Callable

import numpy as np

STEPS = 5


def heat_map(probabilities: Callable[[np.ndarray], np.ndarray], image: np.ndarray) -> np.ndarray:
    """For each pixel, from 0 to 1: how much the odds of the model's answer fall when it is covered."""
    height, width = image.shape[:2]
    rows, columns = (np.linspace(0, side, STEPS + 2).round().astype(int) for side in (height, width))
    covers = np.zeros((STEPS * STEPS + 1, height, width), bool)  # overlapping squares, after the untouched image
    for at, (down, across) in enumerate(np.ndindex(STEPS, STEPS), 1):
        covers[at, rows[down] : rows[down + 2], columns[across] : columns[across + 2]] = True
    answers = probabilities(np.where(covers[..., None], np.median(image, (0, 1)).astype(np.uint8), image)).astype(float)
    label = answers[0].argmax()
    odds = np.log(answers[:, label] + 1e-30) - np.log(np.delete(answers, label, axis=1).sum(1) + 1e-30)
    heat = np.tensordot(np.maximum(odds[0] - odds, 0), covers, 1) / covers.sum(0)
    return (heat - heat.min()) / (np.ptp(heat) or 1)
