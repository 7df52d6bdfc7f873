"""How sure a score is, and whether two models differ. Images of one group rise and fall together."""

import numpy as np
from scipy.sparse import coo_array

from pixelproof.evaluation.metrics import Results, Tally

DRAWS = 2000


def intervals(results: Results, groups: np.ndarray) -> dict[str, tuple[float, float]]:
    """95% intervals for the headline scores, by a Bayesian bootstrap over groups.

    Half a group of hits and half a group of misses are added, as Jeffreys's interval does. Without them, a model that
    made no mistake on twenty images would get the interval from 100% to 100%.
    """
    rng, classes, tally = np.random.default_rng(0), results.probabilities.shape[1], results.tally()
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    # Lone images with the same label and prediction are drawn together: a sum of exponentials is a gamma.
    lone = sizes[group] == 1
    cell = results.labels * classes + results.predictions
    _, unit, members = np.unique(np.where(lone, -1 - cell, group), return_inverse=True, return_counts=True)
    pooled = np.where(np.bincount(unit, lone) > 0, members, 1)
    columns = ((results.right, results.labels), (1, results.labels), (1, results.predictions))
    parts = [
        coo_array((value / pooled[unit], (label, unit)), (classes, len(pooled))).tocsr() for value, label in columns
    ]
    draws = [
        [part @ weights for part in parts]
        for weights in (rng.gamma(pooled, size=(200, len(pooled))).T for _ in range(DRAWS // 200))
    ]
    hits, actual, predicted = np.concatenate(draws, axis=2).transpose(0, 2, 1)

    present = tally.actual > 0
    good, bad = rng.gamma(0.5 / present.sum(), (sizes**2).sum() / sizes.sum(), (2, DRAWS, classes)) * present
    stray = bad.sum(1, keepdims=True) * present / present.sum()
    drawn = Tally(hits + good, actual + good + bad, predicted + good + stray).headlines()

    found = {}
    for name, score in tally.headlines().items():
        # A bootstrap over m groups is too narrow by a known factor, and for a mean over classes m is a class's share.
        m = len(sizes) if name == "accuracy" else len(sizes) / tally.actual.sum() / np.mean(1 / tally.actual[present])
        widen = np.sqrt((m + 1) / max(m - 1, 1))
        low, high = score + widen * (np.quantile(drawn[name], [0.025, 0.975]) - score)
        found[name] = (float(np.clip(low, 0, score)), float(np.clip(high, score, 1)))
    return found


def paired_p_value(gain: np.ndarray, groups: np.ndarray) -> float:
    """Two-sided, by flipping each group's sign at random. `gain` is one model's score less the other's, by image."""
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], gain)
    sizes, counts = np.unique(np.abs(totals[totals != 0]).round(9), return_counts=True)
    flipped = (2 * np.random.default_rng(0).binomial(counts, 0.5, (20_000, len(counts))) - counts) @ sizes
    return float((1 + (np.abs(flipped) >= abs(totals.sum()) - 1e-6).sum()) / (1 + len(flipped)))
