"""Cross-validation."""

import numpy as np

from pixelproof.core.console import say
from pixelproof.core.errors import UserError
from pixelproof.core.settings import Params
from pixelproof.data.dataset import Dataset
from pixelproof.models.calibration import softmax
from pixelproof.models.examples import Task
from pixelproof.models.fit import fit
from pixelproof.models.loop import Watch


def make_folds(data: Dataset, plan: Params) -> list[np.ndarray]:
    """Stratified folds of the training and validation rows, with each group in one fold."""
    if not plan.train.folds:
        return []
    from sklearn.model_selection import StratifiedGroupKFold

    rows, train = data.rows("train", "validation"), data.rows("train")
    groups = [len(set(data.group[train[data.label[train] == label]])) for label in range(len(data.facts.classes))]
    if min(groups) < plan.train.folds:
        raise UserError(
            f"params.yaml: train.folds is {plan.train.folds}, but class {data.facts.classes[np.argmin(groups)]} has "
            f"only {min(groups)} independent training images. Use fewer folds."
        )
    splitter = StratifiedGroupKFold(plan.train.folds, shuffle=True, random_state=plan.seed)
    return [rows[held] for _, held in splitter.split(rows, data.label[rows], data.group[rows])]


def cross_validate(data: Dataset, task: Task, plan: Params, folds: list[np.ndarray]) -> np.ndarray:
    """Each image's probabilities, by a model that neither trained nor calibrated on it."""
    probabilities = np.zeros((len(data.label), len(data.facts.classes)), np.float64)
    for number, held in enumerate(folds, 1):
        say(f"Fold {number} of {len(folds)}.")
        rest = task.without(held)
        if not len(rest.validation) or len(set(rest.train.labels)) < len(data.facts.classes):
            raise UserError(f"params.yaml: with train.folds {len(folds)}, one fold takes too much. Add images.")
        fitted = fit(rest, plan, Watch(show=True))
        logits = fitted.logits(task.plain(held, data.label[held]))
        probabilities[held] = softmax(logits.astype(np.float64) / fitted.calibrated(rest)[0])
    return probabilities
