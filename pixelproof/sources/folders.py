"""Read splits and labels from the names of folders and files."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import PurePosixPath

from pixelproof.core.errors import UserError
from pixelproof.sources.archives import SUFFIXES
from pixelproof.sources.listing import TEST, TRAIN, Entry, folded, split_named, words_of

_NUMBERED = re.compile(r"(.*?[^\W\d_].*?)[\s._(-]*\d+\)?")
_DOTTED = re.compile(r"([^\W\d]+)\.\d+\.\w+")
_TEST = re.compile(r"test(ing)?[\W_]?(\d|set|data|images)?", re.IGNORECASE)
_NOT_LABELS = {"img", "image", "images", "dsc", "dscn", "dscf", "pxl", "p", "photo", "pic", "screenshot", "frame"}

Place = tuple[str, list[str]]  # an image's given split, and the folders that are left to say its class


def places_of(images: list[str]) -> dict[str, Place]:
    """Take away wrappers and split folders. Images beside the split folders are left out."""
    folders = _unwrapped({path: path.split("/")[:-1] for path in images})
    depth = next((depth for depth in (0, 1) if _are_splits(folders.values(), depth)), None)
    if depth is None:
        # Beside class folders, `test` is still a split, labelled or not.
        tests = {path: parts[1:] for path, parts in folders.items() if parts and _TEST.fullmatch(parts[0])}
        classes = {folded(parts[0]) for path, parts in folders.items() if parts and path not in tests}
        held = _unwrapped(tests, classes) if len(classes) > 1 else {}
        return {path: (TEST, held[path]) if path in held else ("", parts) for path, parts in folders.items()}
    by_split: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for path, parts in folders.items():
        if len(parts) > depth and split_named(parts[depth]):
            by_split[split_named(parts[depth])][path] = parts[:depth] + parts[depth + 1 :]
    classes = {folded(parts[0]) for parts in _unwrapped(by_split[TRAIN]).values() if parts}
    return {
        path: (split, parts)
        for split, members in by_split.items()
        for path, parts in _unwrapped(members, classes).items()
    }


def _unwrapped(folders: dict[str, list[str]], classes: Collection[str] = ()) -> dict[str, list[str]]:
    while True:
        first = Counter(parts[0] if parts else "" for parts in folders.values())
        loose = first.pop("", 0)  # such as a preview picture beside the wrapper
        if len(first) != 1 or loose > min(5, first.total() // 10) or folded(next(iter(first))) in classes:
            return folders
        folders = {path: parts[1:] for path, parts in folders.items()}


def _are_splits(folders: Collection[list[str]], depth: int) -> bool:
    """A folder named `train` among `bus` and `car` is a class."""
    names = {parts[depth] for parts in folders if len(parts) > depth}
    splits = {split_named(name) for name in names}
    if TRAIN not in splits or len(splits - {""}) < 2:
        return False
    if depth:
        return "" not in splits
    # Among other folders, splits must be named alike, as `seg_train` and `seg_test` are and `test_tube` is not.
    alike = (
        len({tuple(word for word in words_of(name) if not split_named(word)) for name in names if split_named(name)})
        == 1
    )
    return "" not in splits or (alike and any(len(parts) > 1 and split_named(parts[0]) == TRAIN for parts in folders))


def has_class_folders(places: dict[str, Place]) -> bool:
    return len({folded(parts[0]) for split, parts in places.values() if parts and split in ("", TRAIN)}) > 1


def labelled_by_folder(images: list[str], places: dict[str, Place]) -> list[Entry]:
    def label(parts: list[str]) -> str:
        return next((parts[0][: -len(end)] for end in SUFFIXES if parts[0].lower().endswith(end)), parts[0])

    labels = {path: label(parts) for path, (_, parts) in places.items() if parts}
    return _entries(images, places, labels, "not in a class folder")


def labelled_by_name(images: list[str], places: dict[str, Place]) -> list[Entry]:
    matches = {path: _NUMBERED.fullmatch(PurePosixPath(path).stem) for path in places}
    labels = {path: match[1] for path, match in matches.items() if match and folded(match[1]) not in _NOT_LABELS}
    if len(set(labels.values())) > len(labels) / 2:  # ids, not labels
        labels = {}
    return _entries(images, places, labels, "no label in its name")


def refuse_two_readings(places: dict[str, Place]) -> None:
    """Folders `a` and `b` that each hold `cat.1.jpg` and `dog.1.jpg` could mean either.

    A few `dog.1.jpg` among the cats of a folder `cats` do not: someone has moved them there, to mend their labels.
    """
    names: dict[str, Counter[str]] = defaultdict(Counter)
    for path, (_, parts) in places.items():
        if not (match := _DOTTED.fullmatch(path.rpartition("/")[2])):
            return
        names[folded("".join(parts[:1]))][folded(match[1])] += 1
    agree = all(
        any(name in folder and count > 0.75 * labels.total() for name, count in labels.items())
        for folder, labels in names.items()
    )
    if not agree and all(len(labels) > 1 for labels in names.values()):
        raise UserError(
            f"Both the folders and the file names (as in {next(iter(places))}) look like labels. "
            "In params.yaml, set fetch.layout to folders or to names."
        )


def _entries(images: list[str], places: dict[str, Place], labels: dict[str, str], unlabelled: str) -> list[Entry]:
    return [
        Entry(path, labels.get(path, ""), places[path][0], problem="" if path in labels else unlabelled)
        if path in places
        else Entry(path, problem="outside the train, validation and test folders")
        for path in images
    ]
