"""What a model learns from: the training and validation images, as pixels or as embeddings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pixelproof.core import paths
from pixelproof.core.arrays import map_arrays, pieces_of
from pixelproof.data.dataset import Dataset, Facts


@dataclass(frozen=True)
class Examples:
    originals: np.ndarray
    copies: np.ndarray
    positions: np.ndarray  # in the originals and the stored copies, laid end to end
    rows: np.ndarray  # of the image that each example is, or is a copy of
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return replace(self, positions=self.positions[chosen], rows=self.rows[chosen], labels=self.labels[chosen])

    def read(self) -> np.ndarray:
        copied = self.positions >= len(self.originals)
        values = self.originals[np.where(copied, 0, self.positions)]
        if copied.any():
            values[copied] = self.copies[self.positions[copied] - len(self.originals)]
        return values

    def pieces(self, values: int = 1_000_000) -> Iterator[np.ndarray]:
        return (self[piece].read() for piece in pieces_of(np.arange(len(self)), self.originals, values))

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return np.concatenate([function(piece) for piece in self.pieces(500_000)])

    def sample(self, count: int) -> Self:
        return self[np.sort(np.random.default_rng(0).permutation(len(self))[:count])]

    def moments(self, axes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the deviation over `axes`, from at most 20,000 examples."""
        count, total, squares = 0, np.zeros(()), np.zeros(())
        for piece in self.sample(20_000).pieces():
            lines = piece.reshape(len(piece), -1).astype(np.float64)
            count, total, squares = count + len(piece), total + lines.sum(0), squares + (lines * lines).sum(0)
        mean, square = ((part / count).reshape(1, *piece.shape[1:]).mean(axes) for part in (total, squares))
        return np.asarray(mean, np.float32), np.asarray(np.sqrt(np.maximum(square - mean**2, 0)), np.float32)

    def feature_scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """What to subtract from embeddings, and what to multiply them by."""
        mean, deviation = self.moments((0,))
        return mean, 1 / (deviation + 0.1 * np.median(deviation) + 1e-6)  # a feature that never fired stays quiet

    def scaling(self, kind: str) -> tuple[np.ndarray, np.ndarray]:
        """What to subtract from pixels, and what to divide them by."""
        if kind in ("none", "unit"):
            return np.zeros(1, np.float32), np.full(1, 255 if kind == "unit" else 1, np.float32)
        mean, deviation = self.moments((0, 1, 2) if kind == "channel" else (0,))
        return mean, np.maximum(deviation, 1)  # a corner that is always black must not blow up


@dataclass(frozen=True)
class Task:
    """Selects no test image."""

    facts: Facts
    train: Examples
    validation: Examples
    embedded: "Task | None" = None  # the same examples as embeddings, for a pretrained model

    @classmethod
    def load(cls, data: Dataset, with_originals: bool) -> Self:
        copies, embeddings = map_arrays(paths.COPIES), map_arrays(paths.EMBEDDINGS)
        rows, held = data.rows("train") if with_originals else np.zeros(0, int), data.rows("validation")
        positions = np.concatenate([rows, len(data.pixels) + np.arange(len(copies["origin"]))])
        rows = np.concatenate([rows, copies["origin"]])

        def splits(*stores: np.ndarray) -> tuple[Examples, Examples]:
            train = Examples(stores[0], stores[1], positions, rows, data.label[rows])
            return train, Examples(stores[0], stores[1], held, held, data.label[held])

        embedded = cls(data.facts, *splits(embeddings["originals"], embeddings["copies"])) if embeddings else None
        return cls(data.facts, *splits(data.pixels, copies["pixels"]), embedded)

    def without(self, rows: np.ndarray) -> "Task":
        """Leave out some images, and their copies."""
        train, validation = (part[~np.isin(part.rows, rows)] for part in (self.train, self.validation))
        return Task(self.facts, train, validation, self.embedded and self.embedded.without(rows))

    def plain(self, rows: np.ndarray, labels: np.ndarray) -> "Task":
        """A task whose validation part is the unaltered images in `rows`."""
        examples = replace(self.train, positions=rows, rows=rows, labels=labels)
        return Task(self.facts, self.train, examples, self.embedded and self.embedded.plain(rows, labels))

    def class_weights(self, mode: bool | str) -> np.ndarray:
        """Full balance costs plain accuracy, so "partial" only lifts rare classes to a fifth of the largest."""
        counts = np.maximum(np.bincount(self.train.labels, minlength=len(self.facts.classes)), 1)
        share = 0.2 if mode == "partial" else float(mode)
        weights = np.maximum(1, share * counts.max() / counts)
        return (weights / np.average(weights, weights=counts)).astype(np.float32)
