"""Give each image a side, so that nothing leaks and nothing moves when other images come and go."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pixelproof.core.settings import PreprocessSettings
from pixelproof.sources.listing import SKIPPED, TEST, TRAIN, VALIDATION, Entry

EXCEPTION = "split exception:"


@dataclass
class Split:
    side: list[str]
    notes: list[list[str]]
    group: np.ndarray
    copies: list[list[int]]  # the rows of each picture that occurs more than once
    repeats: int  # images that were skipped because a given split repeats them


def split_images(entries: list[Entry], near: np.ndarray, settings: PreprocessSettings) -> Split:
    """`near` holds pairs of rows that are near copies."""
    same = [*_equal(entry.hash for entry in entries), *map(tuple, near.tolist())]
    group = _components(len(entries), [*same, *_equal(entry.group for entry in entries)])
    copies = [rows for rows in _members(_components(len(entries), same)) if len(rows) > 1]
    splitter = _Splitter(entries, _members(group), settings)
    splitter.note_copies(copies)
    for rows in splitter.groups:
        splitter.place(rows)
    repeats = splitter.side.count(SKIPPED)
    splitter.cover_classes()
    return Split(splitter.side, splitter.notes, group, copies, repeats)


def _equal(values: Iterable[str]) -> list[tuple[int, int]]:
    first: dict[str, int] = {}
    return [(first[value], row) for row, value in enumerate(values) if value and first.setdefault(value, row) != row]


def _components(count: int, pairs: list[tuple[int, int]]) -> np.ndarray:
    ends = np.array(pairs, int).reshape(-1, 2).T
    return connected_components(coo_array((np.ones(len(pairs)), tuple(ends)), (count, count)), directed=False)[1]


def _members(component: np.ndarray) -> list[list[int]]:
    members = defaultdict(list)
    for row, number in enumerate(component.tolist()):
        members[number].append(row)
    return list(members.values())


class _Splitter:
    def __init__(self, entries: list[Entry], groups: list[list[int]], settings: PreprocessSettings) -> None:
        self.entries, self.groups, self.settings = entries, groups, settings
        self.side = [""] * len(entries)
        self.notes: list[list[str]] = [[] for _ in entries]
        self.held: Counter[tuple[str, str]] = Counter()  # groups, by class and side
        given = {entry.split for entry in entries}
        self.drawn = [split for split in (TEST, VALIDATION) if split not in given]  # the splits that are ours to make

    def key(self, rows: list[int]) -> tuple[bool, str]:
        """The smallest group name, or else the smallest content hash."""
        return min((not self.entries[row].group, self.entries[row].group or self.entries[row].hash) for row in rows)

    def draw(self, rows: list[int], split: str) -> float:
        text = f"{self.settings.split_seed} {split} {self.key(rows)[1]}"
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) / 2**64

    def side_of(self, rows: list[int]) -> str:
        return next((split for split in self.drawn if self.draw(rows, split) < getattr(self.settings, split)), TRAIN)

    def note_copies(self, copies: list[list[int]]) -> None:
        for rows in copies:
            first, second, *_ = sorted((self.entries[row] for row in rows), key=lambda entry: entry.path)
            conflict = len({self.entries[row].label for row in rows}) > 1
            for row in rows:
                other = second if self.entries[row] is first else first
                kind = "duplicate" if other.hash == self.entries[row].hash else "near duplicate"
                self.notes[row].append(
                    f"{kind} of {other.path}" + ("; the copies' labels conflict" if conflict else "")
                )

    def place(self, rows: list[int]) -> None:
        given = {self.entries[row].split for row in rows}
        claim = next((split for split in (TEST, VALIDATION) if split in given), None)
        side = claim or self.side_of(rows)
        for row in rows:
            if claim and self.entries[row].split != claim:
                self.skip([row], f"it, or its group, is also in the given {claim} split")
                continue
            self.side[row] = side
            if not claim and len(rows) > 1 and self.side_of([row]) != side:
                self.notes[row].append(f"{EXCEPTION} follows a copy, or its group, to the {side} side")

    def skip(self, rows: list[int], reason: str) -> None:
        for row in rows:
            self.side[row] = SKIPPED
            self.notes[row].insert(0, reason)

    def cover_classes(self) -> None:
        """Give each class an image in every split that is ours to make, or else skip the class."""
        rows_of, groups_of = defaultdict(list), defaultdict(list)
        for rows in self.groups:
            for row in rows:
                rows_of[self.entries[row].label].append(row)
            for label in {self.entries[row].label for row in rows if self._is_free(row)}:
                groups_of[label].append(rows)
        self.held.update((label, self.side[rows[0]]) for label, groups in groups_of.items() for rows in groups)
        needed = [TRAIN, *self.drawn]
        for label in sorted(rows_of, key=lambda label: (len(groups_of[label]), label)):
            groups = groups_of[label]
            if len(groups) < len(needed):
                self.skip(
                    [row for row in rows_of[label] if self.side[row] != SKIPPED], _too_small(label, groups, needed)
                )
                continue
            for split in needed:
                if not self.held[label, split] and not self._move_one(label, groups, split) and split == TRAIN:
                    self.skip(rows_of[label], f"class {label} has no group that the training split can have")

    def _is_free(self, row: int) -> bool:
        return not self.entries[row].split and self.side[row] != SKIPPED

    def _move_one(self, label: str, groups: list[list[int]], split: str) -> bool:
        """Move the group that came nearest to `split`, if no class would miss it where it is."""
        for rows in sorted(groups, key=lambda rows: (self.draw(rows, split), self.key(rows))):
            rows_left = [row for row in rows if self._is_free(row)]
            labels, old = {self.entries[row].label for row in rows_left}, self.side[rows_left[0]]
            if all(self.held[other, old] > 1 for other in labels):
                for other in labels:
                    self.held[other, old] -= 1
                    self.held[other, split] += 1
                for row in rows_left:
                    self.side[row] = split
                    self.notes[row].append(f"{EXCEPTION} class {label} needs an image in the {split} split")
                return True
        return False


def _too_small(label: str, groups: list[list[int]], needed: list[str]) -> str:
    if not groups:
        return f"class {label} has no training images"
    unit = "group(s) of related or copied images" if any(len(rows) > 1 for rows in groups) else "image(s)"
    return f"class {label} has {len(groups)} {unit}, and needs {len(needed)}, one for each split"
