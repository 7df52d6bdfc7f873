"""The listing: one entry for each image of a data set, whatever its layout."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from pixelproof.core.files import digest, read_json, write_json

TRAIN, VALIDATION, TEST, SKIPPED = "train", "validation", "test", "skipped"
_SPLIT_WORDS = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
_SPLIT_WORDS |= dict.fromkeys(("val", "valid", "validation", "dev", "eval"), VALIDATION)


@dataclass
class Entry:
    path: str
    label: str = ""
    split: str = ""  # as the data set gives it, if it does
    group: str = ""
    hash: str = ""
    problem: str = ""  # why it cannot be used


@dataclass
class Listing:
    reading: str  # how the layout was understood, in words
    entries: list[Entry]
    mirror: bool | None = None  # whether the card allows mirroring
    credit: str = ""
    settings: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        write_json(path, vars(self) | {"entries": [list(vars(entry).values()) for entry in self.entries]}, None)

    @classmethod
    def load(cls, path: Path) -> Self:
        content = read_json(path)
        return cls(**content | {"entries": [Entry(*values) for values in content["entries"]]})

    def digest(self) -> str:
        return digest(sorted((entry.hash, entry.label, entry.split, entry.group) for entry in self.entries))


def folded(name: str) -> str:
    """What `Cat` and `cat`, or two spellings of one accent, have in common."""
    return unicodedata.normalize("NFC", name).strip().casefold()


@lru_cache(maxsize=4096)
def split_named(name: str) -> str:
    """The split that a name such as `Train`, `seg_test` or `valid.csv` stands for, or nothing."""
    splits = {_SPLIT_WORDS[word] for word in words_of(name) if word in _SPLIT_WORDS}
    return TRAIN if splits == {TRAIN, VALIDATION} else splits.pop() if len(splits) == 1 else ""


def words_of(name: str) -> list[str]:
    """Also the parts of `TrainSet` and of `testdata`."""
    return re.findall("[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z]|(?:set|data|val)\b)(?<!\be)", " ", name).lower())
