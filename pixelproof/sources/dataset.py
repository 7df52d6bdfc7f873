"""Choose the one reading that fits a data set, and list its images."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from pixelproof.core.arrays import spans
from pixelproof.core.console import progress
from pixelproof.core.errors import UserError, suggest
from pixelproof.core.files import file_digest
from pixelproof.core.machine import in_parallel
from pixelproof.core.settings import AUTO, FetchSettings
from pixelproof.sources import folders, tables
from pixelproof.sources.cards import Card, locate, read_card
from pixelproof.sources.listing import TEST, TRAIN, VALIDATION, Entry, Listing, folded
from pixelproof.sources.pixels import array_entries, find_arrays, load_images
from pixelproof.sources.tree import TABLE_SUFFIXES, Tree, find_files, images_in


def list_dataset(dataset: str, settings: FetchSettings) -> Listing:
    tree, images, arrays = _contents(dataset)
    card = read_card(dataset) or Card(sklearn="digits")
    if arrays:
        entries, reading = array_entries(arrays, card.classes), "arrays of pixels"
    else:
        entries, reading = _read_layout(dataset, tree, images, settings)
        _add_hashes(entries, tree)
    if settings.group_pattern:
        _add_groups(entries, settings.group_pattern)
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


def _read_layout(dataset: str, tree: Tree, images: list[str], settings: FetchSettings) -> tuple[list[Entry], str]:
    places, layout = folders.places_of(images), settings.layout
    by_folder = folders.labelled_by_folder(images, places) if folders.has_class_folders(places) else None
    wants_table = layout == "table" or settings.table != AUTO or settings.label_column != AUTO
    if layout == AUTO or wants_table:
        try:
            entries, reading = _read_tables(tree, images, settings)
        except UserError as error:
            hint = "\nTo ignore the table and take labels from the folders, set fetch.layout to folders."
            raise UserError(f"{error}{hint if by_folder else ''}") from None
        if entries and (wants_table or not by_folder or _agree(entries, by_folder, reading)):
            for entry in entries:
                entry.split = entry.split or places.get(entry.path, ("",))[0]
            return entries, f"labels from {reading}"
        if wants_table:
            raise UserError(f"No table in {dataset} has a column of its images' names and one of labels. Add one.")
    if settings.group_column not in (AUTO, None):
        raise UserError(f"params.yaml: fetch.group_column is set, but no table gives the labels of {dataset}.")
    if layout == "folders" or (layout == AUTO and by_folder):
        if layout == AUTO:
            folders.refuse_two_readings(places)
        return by_folder or folders.labelled_by_folder(images, places), "a folder for each class"
    entries = folders.labelled_by_name(images, places)
    if len({folded(entry.label) for entry in entries if entry.label}) < 2:
        if unused := [name for name in tree if name.lower().endswith(TABLE_SUFFIXES)]:
            raise UserError(
                f"{dataset}: the images have no labels, since {unused[0]} lacks rows with an image's name in one "
                "column and its label in another. Fill those in."
            )
        raise UserError(
            f"{dataset} has images of a single class, or without labels. A classifier needs at least two classes: "
            "put each in a folder of its own, or add a table such as labels.csv with columns file and label."
        )
    return entries, "labels from the file names"


def _read_tables(tree: Tree, images: list[str], settings: FetchSettings) -> tuple[list[Entry], str]:
    names = [name for name in tree if name.lower().endswith(TABLE_SUFFIXES) and "submission" not in name.lower()]
    if settings.table != AUTO:
        if settings.table not in tree:
            raise UserError(f"params.yaml: fetch.table {settings.table} is not there. {suggest(settings.table, names)}")
        names = [settings.table]
    index = tables.FileIndex(images if names else [])
    opened = (tables.open_table(name, tree[name], index, settings) for name in names)
    read = {table.name: tables.table_entries(table, index, settings) for table in opened if table}
    read = {name: result for name, result in read.items() if result[0]}
    if not read:
        return [], ""
    mentions = Counter(path for entries, _ in read.values() for path in {entry.path for entry in entries})
    if sum(count > 1 for count in mentions.values()) > len(mentions) / 4:
        raise UserError(f"{' and '.join(read)} describe the same images. Set fetch.table in params.yaml to one.")
    rows = [entry for entries, _ in read.values() for entry in entries]
    return tables.one_entry_each(rows, images, ", ".join(read)), " and ".join(words for _, words in read.values())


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


def _add_groups(entries: list[Entry], pattern: str) -> None:
    """The pattern is tried on the file's name, then on its whole path."""
    usable = [entry for entry in entries if not entry.problem]
    for entry in usable:
        if match := re.search(pattern, entry.path.rpartition("/")[2]) or re.search(pattern, entry.path):
            entry.group = folded(match[(match.lastindex and 1) or 0] or "")
    if usable and not any(entry.group for entry in usable):
        raise UserError(
            f"params.yaml: fetch.group_pattern {pattern} fits no name, such as {usable[0].path}. Correct it."
        )


def _unify_labels(entries: list[Entry]) -> None:
    """Spell each class as most of its training images do."""
    counts = Counter((entry.split not in ("", TRAIN), entry.label) for entry in entries)
    spelling: dict[str, str] = {}
    for _, label in sorted(counts, key=lambda key: (key[0], -counts[key], key[1])):
        spelling.setdefault(folded(label), unicodedata.normalize("NFC", label).strip())
    unified = {label: spelling[folded(label)] for _, label in counts}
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
