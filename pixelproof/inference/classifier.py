"""A saved model. Evaluation, prediction and serving all go through this class."""

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Self, overload

import numpy as np
from PIL import Image

from pixelproof.core.arrays import spans
from pixelproof.core.errors import UserError
from pixelproof.core.files import read_json, write_json
from pixelproof.core.machine import in_parallel
from pixelproof.images.decode import ImageRule, Source, Unreadable, decode

DESCRIPTION, KERAS, LITE, ESTIMATOR = "model.json", "model.keras", "model.tflite", "model.skops"
FORMAT = 1


@dataclass
class Description:
    """All that is needed to use the weights."""

    name: str  # of the run that made the model
    dataset: str
    kind: str
    classes: list[str]
    rule: ImageRule
    unsure_below: float
    threshold: float | None  # with two classes: say the second from this probability up
    format: int = FORMAT

    def save(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / DESCRIPTION).is_file():
            raise UserError(f"There is no model in {folder.resolve()}. Run `dvc repro` to train one, or `dvc pull`.")
        content = read_json(folder / DESCRIPTION)
        if content["format"] > FORMAT:
            raise UserError(f"The model in {folder} was saved by a newer pixelproof. Upgrade to use it.")
        return cls(**content | {"rule": ImageRule(**content["rule"])})


@dataclass
class Prediction:
    prediction: str | None  # None only when there is an error
    confidence: float | None = None
    unsure: bool | None = None
    probabilities: dict[str, float] = field(default_factory=dict, repr=False)  # most likely first
    error: str | None = None

    def with_top(self, count: int) -> Self:
        """With the likeliest classes alone."""
        return replace(self, probabilities=dict(islice(self.probabilities.items(), count)))


def decide(probabilities: np.ndarray, threshold: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The class for each row, and its probability."""
    chosen = probabilities.argmax(1) if threshold is None else (probabilities[:, 1] >= threshold).astype(int)
    return chosen, probabilities[np.arange(len(chosen)), chosen]


class Classifier:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self.about = Description.load(self.folder)
        self.probabilities: Callable[[np.ndarray], np.ndarray]  # from a batch of uint8 pixels
        if (self.folder / ESTIMATOR).exists():
            from pixelproof.inference.estimator import Estimator

            self.probabilities = Estimator.load(self.folder / ESTIMATOR).probabilities
        elif not (self.folder / LITE).exists():
            raise UserError(f"{self.folder} is an export for another runtime. Name a model's own folder, or its run.")
        else:
            from pixelproof.inference.lite import LiteModel

            self.probabilities = LiteModel(self.folder / LITE)

    def __repr__(self) -> str:
        return f"{self.about.name}, trained on {self.about.dataset}"

    @overload
    def predict(self, images: Source) -> Prediction: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, images: Iterable[Source]) -> list[Prediction]: ...
    def predict(self, images: Source | Iterable[Source]) -> Prediction | list[Prediction]:
        """Label a path, a file's bytes, a PIL image or an array; or each of several, in a list or a 4-D array."""
        if isinstance(images, np.ndarray) and (images.ndim == 4 or (images.ndim == 3 and images.shape[2] > 4)):
            images = list(images)
        if isinstance(images, str | os.PathLike | bytes | Image.Image | np.ndarray):
            return self._predict_some([images])[0]
        sources = list(images)
        size = 4 if self.about.rule.height > 64 else 64
        batches = (sources[span] for span in spans(len(sources), size))
        return [answer for answers in in_parallel(self._predict_some, batches) for answer in answers]

    def _decode(self, source: Source) -> np.ndarray:
        image, known = decode(source, self.about.rule), self.about.rule.levels
        if known and image.levels and image.levels[1] - known[0] > 20 * (known[1] - known[0]):
            raise Unreadable(f"on another scale: it reaches {image.levels[1]:g}, and the training images {known[1]:g}")
        return image.pixels

    def _predict_some(self, sources: list[Source]) -> list[Prediction]:
        pixels, answers = {}, {}
        for at, source in enumerate(sources):
            try:
                pixels[at] = self._decode(source)
            except Unreadable as problem:
                answers[at] = Prediction(None, error=str(problem))
        if pixels:
            classes, probabilities = self.about.classes, self.probabilities(np.stack(list(pixels.values())))
            for at, row, chosen, confidence in zip(
                pixels, probabilities, *decide(probabilities, self.about.threshold), strict=True
            ):
                ranked = {classes[label]: float(row[label]) for label in np.argsort(-row, kind="stable")}
                unsure = bool(confidence < self.about.unsure_below)
                answers[at] = Prediction(classes[chosen], float(confidence), unsure, ranked)
        return [answers[at] for at in range(len(sources))]
