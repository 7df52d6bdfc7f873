"""Choose the one reading that fits a data set, and list its images."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from pixelproof.core.arrays import spans
from pixelproof.core.console import progress
from pixelproof.core.errors import UserError
from pixelproof.core.files import file_digest
from pixelproof.core.machine import in_parallel
from pixelproof.core.settings import AUTO, FetchSettings
from pixelproof.sources import folders
from pixelproof.sources.archives import is_archive
from pixelproof.sources.cards import Card, locate, read_card
from pixelproof.sources.columns import add_splits_and_groups, labelled_by_table
from pixelproof.sources.listing import TEST, TRAIN, VALIDATION, Entry, Listing, folded
from pixelproof.sources.pixels import array_entries, find_arrays, load_images
from pixelproof.sources.tables import Table, open_tables
from pixelproof.sources.tree import TABLE_SUFFIXES, Tree, find_files, images_in


def list_dataset(dataset: str, settings: FetchSettings) -> Listing:
    tree, images, arrays = _contents(dataset)
    _refuse_linked_folders(dataset, tree)
    card = read_card(dataset) or Card(sklearn="digits")
    if arrays:
        entries, reading = array_entries(arrays, card.classes), "arrays of pixels"
    else:
        entries, reading = _read_layout(dataset, tree, images, settings)
        _add_hashes(entries, tree)
    if settings.group_pattern:
        reading += _add_groups(entries, settings.group_pattern)
    _unify_labels(entries)
    given = {f"fetch.{name}": value for name, value in settings.flat().items() if value not in (AUTO, None)}
    return Listing(reading + _settle_given_splits(entries), entries, card.mirror, card.credit, given)


def image_finder(dataset: str) -> Callable[[str], str | np.ndarray]:
    """A function from an entry's path to its file or pixels. After `dvc pull`, this is what downloads them."""
    tree, _, arrays = _contents(dataset)
    if not arrays:
        return lambda path: tree.get(path, path)
    stored = load_images(arrays)
    return lambda path: stored[path.rpartition("/")[0]][0][int(path.rpartition("/")[2])]


def _contents(dataset: str) -> tuple[Tree, list[str], Path | None]:
    root = locate(dataset)
    tree = find_files(root)
    images = images_in(tree)
    arrays = find_arrays(tree) if len(images) <= 5 else None
    if not images and not arrays:
        raise UserError(
            f"{dataset} holds no images. Set `dataset` in params.yaml to the folder that has them, "
            "in a folder for each class or beside a table of labels."
        )
    return tree, images, arrays


def _refuse_linked_folders(dataset: str, tree: Tree) -> None:
    """DVC follows links to files, but not to folders, so it would miss changes there and keep a stale model."""
    root = Path(dataset)
    for folder in sorted(
        {parent for name in {name.rpartition("/")[0] for name in tree} for parent in Path(name, "_").parents}
    ):
        if (
            folder.parts
            and (root / folder).is_symlink()
            and not (root / folder).resolve().is_relative_to(root.resolve())
        ):
            raise UserError(
                f"{root / folder} is a link to a folder elsewhere, where DVC would not notice changes. "
                "Make it a real folder, with the images or with links to them (`cp -rs` makes those)."
            )


def _read_layout(dataset: str, tree: Tree, images: list[str], settings: FetchSettings) -> tuple[list[Entry], str]:
    places, layout = folders.places_of(images), settings.layout
    by_folder = folders.labelled_by_folder(images, places) if folders.has_class_folders(places) else None
    wants_table = layout == "table" or settings.table != AUTO or settings.label_column != AUTO
    tables: list[Table] = []
    try:
        tables = open_tables(tree, images, settings)
        entries, reading = labelled_by_table(tables, images, settings) if layout in (AUTO, "table") else ([], "")
    except UserError as error:
        if layout in (AUTO, "table") or wants_table:
            hint = "\nTo take the labels from the folders instead, set fetch.layout to folders."
            raise UserError(f"{error}{hint if by_folder else ''}") from None
        entries = []

    if entries and (wants_table or not by_folder or _agree(entries, by_folder, reading)):
        reading = f"labels from {reading}"
        for entry in entries:
            entry.split = places.get(entry.path, ("",))[0]
    elif layout == "folders" or (layout == AUTO and by_folder):
        if layout == AUTO:
            folders.refuse_two_readings(places)
        entries, reading = by_folder or folders.labelled_by_folder(images, places), "a folder for each class"
    else:
        entries, reading = folders.labelled_by_name(images, places), "labels from the file names"
        if layout == "table" or len({folded(entry.label) for entry in entries if entry.label}) < 2:
            raise UserError(_without_labels(dataset, tree))
    reading += add_splits_and_groups(entries, tables, settings)
    closed = [name for name in tree if is_archive(name)]
    return entries, reading + (f"; not opened, since images lie beside: {', '.join(closed[:5])}" if closed else "")


def _without_labels(dataset: str, tree: Tree) -> str:
    if tables := [name for name in tree if name.lower().endswith(TABLE_SUFFIXES)]:
        return (
            f"{dataset}: the images have no labels, since {tables[0]} lacks rows with an image's name in one "
            "column and its label in another. Fill those in."
        )
    return (
        f"{dataset} has images of a single class, or without labels. A classifier needs at least two classes: "
        "put each in a folder of its own, or add a table such as labels.csv with columns file and label."
    )


def _agree(by_table: list[Entry], by_folder: list[Entry], reading: str) -> bool:
    """Whether to follow a table that lies beside class folders, which must not contradict it."""
    folder = {entry.path: folded(entry.label) for entry in by_folder}
    pairs = [(folded(entry.label), folder[entry.path]) for entry in by_table if not entry.problem]
    if all(label == name for label, name in pairs):
        return len(pairs) > len(folder) / 2
    raise UserError(
        f"The folders and {reading} give different labels. In params.yaml, set fetch.layout to folders or to table."
    )


def _add_hashes(entries: list[Entry], tree: Tree) -> None:
    def hash_some(some: list[Entry]) -> int:
        for entry in some:
            try:
                entry.hash = file_digest(Path(tree[entry.path]))
            except OSError as error:
                entry.problem = f"cannot be read ({error.strerror})"
        return len(some)

    usable = [entry for entry in entries if not entry.problem]
    with progress("Listing", len(usable)) as bar:
        for count in in_parallel(hash_some, (usable[span] for span in spans(len(usable), 256))):
            bar.update(count)


def _add_groups(entries: list[Entry], pattern: str) -> str:
    """The pattern is tried on the file's name, then on its whole path."""
    usable = [entry for entry in entries if not entry.problem]
    for entry in usable:
        if match := re.search(pattern, entry.path.rpartition("/")[2]) or re.search(pattern, entry.path):
            entry.group = folded(match[1 if match.lastindex else 0] or "")
    missed = [entry.path for entry in usable if not entry.group]
    if len(missed) > len(usable) / 2:
        raise UserError(
            f"params.yaml: fetch.group_pattern {pattern} misses {len(missed):,} of {len(usable):,} names, such as "
            f"{missed[0]}, so those could leak across the split. Correct it."
        )
    return ", grouped by name" + (f" (but for {len(missed):,}, such as {missed[0]})" if missed else "")


def _unify_labels(entries: list[Entry]) -> None:
    """Spell each class as most of its training images do."""
    counts = Counter((entry.split not in ("", TRAIN), entry.label) for entry in entries)
    training = {label for held, label in counts if not held}

    def key(label: str) -> str:
        """`A` beside `a` are two letters, while `1.0` beside `1` is one number."""
        return (
            label
            if len(label) == 1 and {label.lower(), label.upper()} <= training
            else re.sub(r"^(\d+)\.0$", r"\1", folded(label))
        )

    spelling: dict[str, str] = {}
    for _, label in sorted(counts, key=lambda pair: (pair[0], -counts[pair], pair[1])):
        spelling.setdefault(key(label), unicodedata.normalize("NFC", label).strip())
    unified = {label: spelling[key(label)] for _, label in counts}
    for entry in entries:
        entry.label = unified[entry.label]


def _settle_given_splits(entries: list[Entry]) -> str:
    """Leave `split` set for the given validation and test images alone, and say which are given."""
    given = {entry.split for entry in entries if not entry.problem}
    if not given & {"", TRAIN}:
        renamed, words = {TEST: "", VALIDATION: ""}, ""
    elif VALIDATION in given and TEST not in given:
        renamed, words = {VALIDATION: TEST}, "; its validation images are the test split"
    else:
        kept = " and ".join(split for split in (VALIDATION, TEST) if split in given)
        renamed, words = {}, f"; its own {kept} split" if kept else ""
    for entry in entries:
        if not entry.problem:
            entry.split = (renamed | {TRAIN: ""}).get(entry.split, entry.split)
    return words
