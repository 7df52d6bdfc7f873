"""Score several runs on the images that all of them held out.

Each run's own split kept copies and near copies of its held-out images from training. So what all of them held out
is new to every one.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from pixelproof.core.errors import UserError
from pixelproof.evaluation.metrics import Results
from pixelproof.evaluation.uncertainty import paired_p_value


@dataclass
class HeldOut:
    classes: np.ndarray
    path: np.ndarray
    hash: np.ndarray
    group: np.ndarray
    results: Results
    time: int

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], split: str, time: int) -> Self:
        own = {name.removeprefix(f"{split}_"): values for name, values in arrays.items()}
        results = Results(own["labels"], own["predictions"], own["probabilities"])
        return cls(arrays["classes"], own["path"], own["hash"], own["group"], results, time)


@dataclass
class Comparison:
    classes: list[str]
    path: np.ndarray
    group: np.ndarray
    results: list[Results]  # for each run, all against the newest run's labels
    relabelled: int

    @property
    def metric(self) -> str:
        counts = np.unique(self.results[0].labels, return_counts=True)[1]
        return "balanced_accuracy" if counts.max() >= 3 * counts.min() else "accuracy"

    def gain(self, run: int) -> np.ndarray:
        """Each image's part in the lead of a run over the first."""
        labels = self.results[0].labels
        weights = 1 / np.bincount(labels)[labels] if self.metric == "balanced_accuracy" else np.ones(len(labels))
        return (self.results[run].right.astype(int) - self.results[0].right) * weights / weights.sum()

    def p_value(self, run: int) -> float:
        """Allows for the number of runs, since one of many is bound to look better by chance."""
        return min(1, (len(self.results) - 1) * paired_p_value(self.gain(run) * len(self.path), self.group))

    def judgement(self, run: int) -> str:
        return "too close to call" if self.p_value(run) >= 0.05 else "better" if self.gain(run).sum() > 0 else "worse"


def in_common(runs: list[HeldOut], split: str) -> Comparison:
    hashes = reduce(np.intersect1d, (run.hash for run in runs))
    if not len(hashes):
        raise UserError(
            f"These runs have no {split} image in common, so no score would be fair to all. "
            "Train them on the same data, with the same preprocess.split_seed."
        )
    places = [np.intersect1d(run.hash, hashes, return_indices=True)[1] for run in runs]
    newest = max(range(len(runs)), key=lambda at: runs[at].time)
    names = [run.classes[run.results.labels[rows]] for run, rows in zip(runs, places, strict=True)]
    relabelled = int(np.any([labels != names[newest] for labels in names], axis=0).sum())
    if relabelled > len(hashes) / 2:
        raise UserError("These runs label most images differently, so they do different jobs. Compare others.")
    classes = list(dict.fromkeys(name for run in (runs[newest], *runs) for name in run.classes.tolist()))
    truth, results = runs[newest].results.labels[places[newest]], []
    for run, rows in zip(runs, places, strict=True):
        columns = np.array([classes.index(name) for name in run.classes])
        probabilities = np.zeros((len(rows), len(classes)))
        probabilities[:, columns] = run.results.probabilities[rows]
        results.append(Results(truth, columns[run.results.predictions[rows]], probabilities))
    return Comparison(
        classes, runs[newest].path[places[newest]], runs[newest].group[places[newest]], results, relabelled
    )
