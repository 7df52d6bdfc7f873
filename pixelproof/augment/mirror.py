"""Ask the training images whether mirroring is harmless.

A quick probe (random filters, then ridge regression) learns the classes from unmirrored images. If it then knows
held-out images as well when they are mirrored, left and right carry no meaning.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pixelproof.core.arrays import spans

SAMPLE, FOLDS = 3000, 4


def mirroring_is_safe(pixels: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> bool:
    """True only on evidence: a probe that learns nothing shows nothing."""
    rng = np.random.default_rng(0)
    classes = np.unique(labels[rows])
    each = max(20, SAMPLE // len(classes))
    rows = np.sort(np.concatenate([rng.permutation(rows[labels[rows] == label])[:each] for label in classes]))
    step = max(1, min(pixels.shape[1:3]) // 24)
    images, truth = pixels[rows, ::step, ::step], np.searchsorted(classes, labels[rows])
    plain, mirrored = _features(images), _features(images[:, :, ::-1])
    mean, spread = plain.mean(0), plain.std(0) + 1e-3
    plain, mirrored = (plain - mean) / spread, (mirrored - mean) / spread
    sizes = np.bincount(truth)
    targets = (np.eye(len(classes))[truth] - sizes / len(truth)) / sizes  # a rare class counts as much as any

    fold, right = rng.permutation(len(rows)) % FOLDS, np.zeros((2, len(rows)), bool)
    for held in (fold == number for number in range(FOLDS)):
        known = plain[~held]
        weights = np.linalg.solve(known.T @ known + 100 * np.eye(known.shape[1]), known.T @ targets[~held])
        right[:, held] = [(features[held] @ weights).argmax(1) == truth[held] for features in (plain, mirrored)]

    chance = 1 / len(classes)
    skill, kept = (np.mean(np.bincount(truth, hits) / sizes) - chance for hits in right)
    learnt = skill > 4 * np.sqrt(chance * (1 - chance) * np.mean(1 / sizes) / len(classes))
    lost, gained = np.bincount(truth, right[0] & ~right[1]), np.bincount(truth, right[1] & ~right[0])
    harmed = (lost - gained > 3 * np.sqrt(lost + gained)) & (lost - gained > 0.1 * sizes)
    return bool(learnt and kept > 0.9 * skill and not harmed.any())


def _features(images: np.ndarray) -> np.ndarray:
    """Filter responses, averaged over a 3 × 3 grid (layout) and at their peak (a mark anywhere)."""
    filters = np.random.default_rng(0).normal(size=(images.shape[3] * 25, 48)).astype(np.float32)
    filters[:, 8:] -= filters[:, 8:].mean(0)  # most see edges alone

    def describe(batch: np.ndarray) -> np.ndarray:
        patches = sliding_window_view(batch, (5, 5), axis=(1, 2))  # type: ignore[call-overload]
        patches = patches[:, ::2, ::2] if min(batch.shape[1:3]) > 16 else patches
        flat = patches.reshape(-1, len(filters)).astype(np.float32) / 255 - 0.5
        responses = np.maximum(flat @ filters, 0).reshape(*patches.shape[:3], -1)
        cells = [cell.mean((1, 2)) for band in np.array_split(responses, 3, 1) for cell in np.array_split(band, 3, 2)]
        return np.sqrt(np.concatenate([*cells, responses.max((1, 2))], axis=1))

    return np.concatenate([describe(images[span]) for span in spans(len(images), 128)])
