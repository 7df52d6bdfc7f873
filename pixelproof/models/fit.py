"""Fit a model of any kind. Tuning, cross-validation and training all call `fit`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pixelproof.backbones.catalog import find_backbone
from pixelproof.core.console import say
from pixelproof.core.kinds import SCIKIT_LEARN
from pixelproof.core.settings import Params
from pixelproof.inference.classifier import ESTIMATOR
from pixelproof.models.calibration import calibrate
from pixelproof.models.examples import Task
from pixelproof.models.head import Head
from pixelproof.models.loop import Progress, Watch, run_epochs


@dataclass
class Fitted:
    logits: Callable[[Task], np.ndarray]  # for a task's validation part
    save: Callable[[Path, float], str]  # takes a folder and a temperature; returns a summary of the model
    seen: Progress | None = None
    chosen: dict[str, Any] = field(default_factory=dict)  # settings that only the fit could settle

    def calibrated(self, task: Task, class_weights: bool | str = False) -> tuple[float, float]:
        """The temperature, and the validation loss with it."""
        labels = task.validation.labels
        return calibrate(self.logits(task), labels, task.class_weights(class_weights)[labels])


def fit(task: Task, plan: Params, watch: Watch) -> Fitted:
    if plan.model.kind in SCIKIT_LEARN:
        return _fit_estimator(task, plan)
    if task.embedded:
        return _fit_pretrained(task, task.embedded, plan, watch)
    from pixelproof.networks.learners import new_learner

    learner = new_learner(task, plan, watch.distribute)
    seen = run_epochs(learner, task, plan, watch)
    return Fitted(lambda some: some.validation.map(learner.final_logits), learner.save, seen, learner.chosen)


def _fit_estimator(task: Task, plan: Params) -> Fitted:
    from pixelproof.models.classic import fit_estimator

    estimator = fit_estimator(task, plan)

    def save(folder: Path, temperature: float) -> str:
        estimator.temperature = temperature
        estimator.save(folder / ESTIMATOR)
        return repr(estimator.model)

    return Fitted(lambda some: some.validation.map(estimator.logits), save)


def _fit_pretrained(task: Task, embedded: Task, plan: Params, watch: Watch) -> Fitted:
    head = Head(embedded, plan)
    with threadpool_limits(1):  # on a busy machine, threads that wait for each other make small products crawl
        seen = run_epochs(head, embedded, plan, watch)

    def whole_network() -> Any:
        from pixelproof.networks.pretrained import with_head

        return with_head(find_backbone(plan.model.backbone), task.train.originals.shape[1:], head)

    def save(folder: Path, temperature: float) -> str:
        from pixelproof.networks.saving import save_network

        return save_network(whole_network(), folder, temperature, mirror=False)

    frozen = Fitted(lambda some: (some.embedded or some).validation.map(head.logits), save, seen)
    if not plan.model.fine_tune:
        return frozen

    from pixelproof.networks.learners import FINE_TUNING, fine_tuner

    gentle, offset = plan.replace(FINE_TUNING), len(seen.history)
    learner = fine_tuner(whole_network, task, gentle, watch.distribute)
    later = Watch(lambda epoch, scores: watch.on_epoch(offset + epoch, scores), watch.checkpoints, watch.show)
    seen.history += run_epochs(learner, task, gentle, later, "Fine-tuning").history
    tuned = Fitted(lambda some: some.validation.map(learner.logits), learner.save, seen)
    before, after = (model.calibrated(task, plan.train.class_weights)[1] for model in (frozen, tuned))
    winner, kept = (tuned, "fine-tuned") if after < before else (frozen, "frozen")
    say(f"Validation loss is {before:.4f} frozen and {after:.4f} fine-tuned: keeping the {kept} model.")
    winner.chosen["model.kept"] = kept
    return winner
