"""Fit the final model, with its calibration and thresholds, and save it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pixelproof.core import paths
from pixelproof.core.arrays import save_arrays
from pixelproof.core.errors import UserError
from pixelproof.core.files import atomic
from pixelproof.core.settings import Params
from pixelproof.data.dataset import Dataset
from pixelproof.inference.classifier import Classifier, Description, decide
from pixelproof.models.calibration import calibrate, softmax, threshold_for, unsure_below
from pixelproof.models.examples import Task
from pixelproof.models.fit import fit
from pixelproof.models.folds import cross_validate, make_folds
from pixelproof.models.loop import Epoch, Watch
from pixelproof.models.suspects import judge_labels


@dataclass
class Outcome:
    history: list[Epoch]
    chosen: dict[str, Any]
    summary: str
    training_accuracy: float


def train_model(data: Dataset, task: Task, plan: Params, watch: Watch, name: str) -> Outcome:
    """Writes the model, and what training found out about the training and validation images."""
    folds = make_folds(data, plan)
    fitted = fit(task, plan, watch)
    labels, logits = task.validation.labels, fitted.logits(task)
    temperature = calibrate(logits, labels)[0]
    validation = softmax(logits.astype(np.float64) / temperature)
    wanted = plan.train
    threshold = threshold_for(validation[:, -1], labels == 1, wanted.wanted_precision, wanted.wanted_recall)
    predicted, confidence = decide(validation, threshold)
    unsure = unsure_below(confidence, predicted == labels, wanted.sure_accuracy)

    with atomic(paths.MODEL) as folder:
        folder.mkdir()
        summary = fitted.save(folder, temperature)
        facts = data.facts
        Description(name, facts.dataset, facts.kind, facts.classes, facts.rule, unsure, threshold).save(folder)
        _check_saved(Classifier(folder), task, validation)

    def scores(rows: np.ndarray) -> np.ndarray:
        return softmax(fitted.logits(task.plain(rows, data.label[rows])) / temperature)

    sample = np.sort(np.random.default_rng(0).permutation(data.rows("train"))[:2000])
    accuracy = float((decide(scores(sample), threshold)[0] == data.label[sample]).mean())
    margins, rivals = judge_labels(fitted, task, data)
    findings = {"validation": validation.astype(np.float32), "margin": margins, "rival": rivals}
    if folds:
        findings["out_of_fold"] = cross_validate(data, task, plan, folds)[data.rows("train", "validation")]
    save_arrays(paths.FINDINGS, **findings)
    chosen = fitted.chosen | {
        "model.temperature": temperature,
        "model.unsure_below": unsure,
        "model.threshold": threshold,
    }
    return Outcome(fitted.seen.history if fitted.seen else [], chosen, summary, accuracy)


def _check_saved(saved: Classifier, task: Task, expected: np.ndarray) -> None:
    """The copy that everything else runs must answer as the fitted model does, bfloat16's rounding aside."""
    first = np.arange(min(32, len(expected)))
    gap = np.abs(saved.probabilities(task.validation[first].read()) - expected[first]).max(1).mean()
    if not gap < 0.05:
        raise UserError(
            f"The saved model's probabilities are {gap:.2f} off the trained one's. If model.backbone is a folder "
            "whose files changed, run `dvc repro --force embed`; a custom model may use a layer that LiteRT lacks."
        )
