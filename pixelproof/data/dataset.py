"""The prepared data set, as every later stage sees it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from pixelproof.core import paths
from pixelproof.core.arrays import map_arrays, save_arrays
from pixelproof.core.files import read_json, write_json
from pixelproof.images.decode import ImageRule


@dataclass
class Facts:
    """What preprocess found and chose."""

    dataset: str
    digest: str
    reading: str
    credit: str
    classes: list[str]
    counts: dict[str, list[int]]  # images of each class, by split
    rule: ImageRule
    kind: str
    mirror: bool | None  # what the card says
    settings: dict[str, Any]
    summary: list[str]

    @property
    def imbalance(self) -> float:
        return max(self.counts["train"]) / max(1, min(self.counts["train"]))

    @property
    def tiny(self) -> bool:
        """Whether the images are too small to shift, or to pool twice."""
        return min(self.rule.height, self.rule.width) <= 10

    def save(self, path: Path = paths.FACTS) -> None:
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path = paths.FACTS) -> Self:
        content = read_json(path)
        return cls(**content | {"rule": ImageRule(**content["rule"])})


@dataclass
class Dataset:
    """One row for each image that could be decoded."""

    facts: Facts
    pixels: np.ndarray
    path: np.ndarray
    hash: np.ndarray
    label: np.ndarray
    group: np.ndarray  # the same for copies of one picture, and for the images of one patient
    split: np.ndarray

    def rows(self, *splits: str) -> np.ndarray:
        return np.flatnonzero(np.isin(self.split, splits))

    def save(self) -> None:
        """The pixels have a file of their own, so that another split does not store them again."""
        save_arrays(
            paths.SPLIT, **{name: value for name, value in vars(self).items() if name not in ("facts", "pixels")}
        )
        self.facts.save()

    @classmethod
    def load(cls) -> Self:
        return cls(Facts.load(), map_arrays(paths.PIXELS)["pixels"], **map_arrays(paths.SPLIT))
