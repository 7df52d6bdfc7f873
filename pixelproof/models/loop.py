"""The one training loop, for any model that learns by gradient steps."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from pixelproof.core.arrays import save_arrays, spans
from pixelproof.core.console import progress, say
from pixelproof.core.errors import UserError
from pixelproof.core.settings import Params
from pixelproof.models.calibration import lead, log_softmax
from pixelproof.models.examples import Task

Epoch = dict[str, float]
CURVES = ("train_loss", "train_accuracy", "val_loss", "val_accuracy")
CHECKPOINT_SECONDS = 5


class Diverged(UserError):
    pass


class Learner(Protocol):
    def step(
        self, inputs: np.ndarray, labels: np.ndarray, done: float, rng: np.random.Generator, flips: np.ndarray
    ) -> np.ndarray:
        """Learn from a batch, `done` of the way through training, and return its logits. Mirror the `flips`."""

    def logits(self, inputs: np.ndarray, done: float = 1) -> np.ndarray: ...
    def state(self) -> list[np.ndarray]: ...
    def restore(self, state: list[np.ndarray]) -> None: ...


@dataclass
class Watch:
    """How a fit is followed from outside."""

    on_epoch: Callable[[int, Epoch], None] = lambda epoch, scores: None
    checkpoints: Path | None = None
    show: bool = False
    distribute: bool = False


@dataclass
class Progress:
    """What the loop has seen so far."""

    # By row: the lead of the given label over the likeliest other, summed over sightings. Networks learn wrong
    # labels last, so a low mean finds them even once they are memorised.
    margin: np.ndarray
    sightings: np.ndarray
    rival: np.ndarray  # the class that last beat the label
    history: list[Epoch] = field(default_factory=list)
    best: list[np.ndarray] = field(default_factory=list)

    def score(self, logits: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Take note of some logits, and return their summed loss and hits."""
        logs = log_softmax(logits)
        margins, rivals = lead(np.exp(logs), labels)
        np.add.at(self.margin, rows, margins)
        np.add.at(self.sightings, rows, 1)
        beaten = margins < 0
        self.rival[rows[beaten]] = rivals[beaten]
        return np.array([-logs[np.arange(len(labels)), labels].sum(), (logs.argmax(1) == labels).sum()])


def run_epochs(learner: Learner, task: Task, plan: Params, watch: Watch, name: str = "Training") -> Progress:
    train, validation, epochs = task.train, task.validation, plan.train.epochs
    steps = math.ceil(len(train) / plan.train.batch_size)
    size = math.ceil(len(train) / steps)  # even batches: a last one of two images would upset batch norm
    checkpoint = watch.checkpoints and watch.checkpoints / f"{name}.npz"
    images = len(train.originals)
    seen = Progress(np.zeros(images), np.zeros(images, int), np.zeros(images, int))
    if checkpoint and checkpoint.exists():
        _resume(checkpoint, learner, seen)
        say(f"Resuming after epoch {len(seen.history)}.")
    for epoch, scores in enumerate(seen.history):
        watch.on_epoch(epoch, scores)

    saved = time.monotonic()
    title = f"{name} (may stop early)" if plan.train.patience else name
    with progress(title, (epochs - len(seen.history)) * steps, "step", watch.show) as bar:
        while (epoch := len(seen.history)) < epochs and not _out_of_patience(seen.history, plan.train.patience):
            rng, totals = np.random.default_rng([plan.seed, epoch]), np.zeros(2)
            order = rng.permutation(len(train))
            for step, span in enumerate(spans(len(train), size)):
                batch = train[order[span]]
                flips = (batch.rows + epoch) % 2 == 1  # taking turns shows both sides sooner than chance does
                done = (epoch + step / steps) / epochs
                logits = learner.step(batch.read(), batch.labels, done, rng, flips)
                totals += seen.score(_finite(logits, plan, epoch), batch.labels, batch.rows)
                bar.update()
            logits = validation.map(partial(learner.logits, done=done))
            held = seen.score(_finite(logits, plan, epoch), validation.labels, validation.rows)
            scores = dict(zip(CURVES, map(float, [*totals / len(train), *held / len(validation)]), strict=True))
            seen.history.append(scores)
            if plan.train.patience and best_epoch(seen.history) == epoch:
                seen.best = learner.state()
            if checkpoint and time.monotonic() - saved > CHECKPOINT_SECONDS:
                _save(checkpoint, learner, seen)
                saved = time.monotonic()
            bar.set_postfix_str(f"epoch {epoch + 1}/{epochs}, validation accuracy {scores['val_accuracy']:.3f}", False)
            watch.on_epoch(epoch, scores)
    if seen.best:
        learner.restore(seen.best)
    return seen


def best_epoch(history: list[Epoch]) -> int:
    return min(range(len(history)), key=lambda epoch: history[epoch]["val_loss"], default=0)


def _out_of_patience(history: list[Epoch], patience: int | None) -> bool:
    return patience is not None and len(history) - 1 - best_epoch(history) >= patience


def _finite(logits: np.ndarray, plan: Params, epoch: int) -> np.ndarray:
    if not np.isfinite(logits).all():
        raise Diverged(
            f"Training diverged in epoch {epoch + 1}: the loss is NaN. The likely cause is that lr, {plan.lr:g}, "
            "is too high. Try a tenth of it; 0.001 suits most models."
        )
    return logits


def _save(path: Path, learner: Learner, seen: Progress) -> None:
    arrays: dict[str, Any] = {f"state {at}": array for at, array in enumerate(learner.state())}
    arrays |= {f"best {at}": array for at, array in enumerate(seen.best)}
    history = np.array([list(scores.values()) for scores in seen.history])
    save_arrays(path, margin=seen.margin, sightings=seen.sightings, rival=seen.rival, history=history, **arrays)


def _resume(path: Path, learner: Learner, seen: Progress) -> None:
    with np.load(path) as arrays:
        learner.restore([arrays[name] for name in arrays if name.startswith("state")])
        seen.best = [arrays[name] for name in arrays if name.startswith("best")]
        seen.margin, seen.sightings, seen.rival = arrays["margin"], arrays["sightings"], arrays["rival"]
        seen.history = [dict(zip(CURVES, scores, strict=True)) for scores in arrays["history"].tolist()]
