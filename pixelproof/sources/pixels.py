"""Data sets that are arrays: an `.npz` with Keras's keys, or tables with a row of pixels for each image."""

import math
import string
import zipfile
from itertools import chain, islice
from pathlib import Path, PurePosixPath

import numpy as np
from natsort import natsorted

from pixelproof.core import paths
from pixelproof.core.arrays import map_arrays, save_arrays
from pixelproof.core.errors import UserError
from pixelproof.core.files import code_digest, content_digest, digest, file_digest
from pixelproof.sources.cells import column_key, read_cells
from pixelproof.sources.listing import TRAIN, Entry, split_named
from pixelproof.sources.tables import LABEL_NAMES
from pixelproof.sources.tree import TABLE_SUFFIXES, Tree

_FEWEST_PIXELS = 64
_NOT_PIXELS = ("", "id", "index", "unnamed0")


def find_arrays(tree: Tree) -> Path | None:
    """The `.npz` among these files, or one made from their tables of pixels."""
    stored = [file for name, file in tree.items() if name.lower().endswith(".npz")]
    if len(stored) == 1:
        return Path(stored[0])
    tables = {name: Path(file) for name, file in tree.items() if name.lower().endswith(TABLE_SUFFIXES)}
    key = digest({name: file_digest(file) for name, file in tables.items()}, code_digest("sources"))
    target = paths.machine_cache() / "arrays" / f"{key}.npz"
    if not target.exists():
        read = {name: arrays for name, file in tables.items() if (arrays := _read_pixel_table(name, file))}
        splits = {name: split_named(PurePosixPath(name).stem) if len(read) > 1 else TRAIN for name in read}
        if "" in splits.values() or len(set(splits.values())) < len(splits):
            raise UserError(f"{', '.join(read)} are all tables of pixels. Set `dataset` to one of them.")
        if not read:
            return None
        save_arrays(
            target, **{f"{axis}_{splits[name]}": read[name][at] for name in read for at, axis in enumerate("xy")}
        )
    return target


def load_images(path: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Images and labels, by the images' key."""
    try:
        arrays = map_arrays(path)
    except (zipfile.BadZipFile, ValueError, EOFError) as error:
        raise UserError(
            f"{path} is not a readable .npz ({error}). Save it with numpy.savez, and text labels as .astype(str)."
        ) from None
    names = {name.lower(): name for name in arrays}
    if not {"x_train", "y_train"} <= names.keys():
        raise UserError(f"{path} holds {', '.join(arrays)}, but it needs x_train and y_train. Save it with those keys.")
    found = {}
    for key in (key for key in names if key.startswith("x_") and split_named(key) and f"y{key[1:]}" in names):
        images, labels = _as_images(arrays[names[key]], f"{path}: {key}"), arrays[names[f"y{key[1:]}"]]
        if labels.ndim == 2 and labels.shape[1] > 1 and (labels.sum(1) == 1).all():
            labels = labels.argmax(1)
        if labels.size != len(images):
            raise UserError(f"{path}: {key} has {len(images)} images and {labels.size} labels. Give each image one.")
        found[names[key]] = images, labels.ravel()
    return found


def array_entries(path: Path, classes: list[str]) -> list[Entry]:
    names, entries = {str(number): name for number, name in enumerate(classes)}, []
    for key, (images, labels) in load_images(path).items():
        texts = [f"{label:.15g}" for label in labels] if labels.dtype.kind == "f" else labels.astype(str).tolist()
        missing = ("", "nan") if labels.dtype.kind == "f" else ("",)
        for row, label in enumerate(texts):
            entry = Entry(f"{key}/{row}", names.get(label, label), split_named(key))
            entry.hash, entry.problem = content_digest(images[row].tobytes()), "no label" if label in missing else ""
            entries.append(entry)
    return entries


def _as_images(array: np.ndarray, origin: str) -> np.ndarray:
    if array.ndim == 2:
        for channels in (1, 3):
            side = math.isqrt(array.shape[1] // channels)
            if side * side * channels == array.shape[1]:
                return array.reshape(-1, side, side, channels)
    if array.ndim == 4 and array.shape[1] in (1, 3) and array.shape[3] > 4:
        array = array.transpose(0, 2, 3, 1)
    if array.dtype.kind not in "biuf" or not (array.ndim == 3 or (array.ndim == 4 and array.shape[3] <= 4)):
        raise UserError(f"{origin} is {array.dtype} {array.shape}. Give numbers as images × height × width × channels.")
    return array


def _read_pixel_table(name: str, file: Path) -> tuple[np.ndarray, np.ndarray] | None:
    """None for any other table, and for one without labels, like Kaggle's test.csv."""
    rows = read_cells(file)
    first = next((row for row in islice(rows, 20) if sum(map(bool, row)) >= _FEWEST_PIXELS), None)
    if first is None:
        return None
    keys = [column_key(cell) for cell in first]
    unnumbered = [column for column, key in enumerate(keys) if key.isalpha() and key not in _NOT_PIXELS]
    label = next((column for column, key in enumerate(keys) if key in LABEL_NAMES), None)
    label = unnumbered[0] if label is None and len(unnumbered) == 1 else label
    if label is None:
        if math.isqrt(len(first) - 1) ** 2 != len(first) - 1 or not all(map(str.isdecimal, first)):
            return None
        label, rows, keys = 0, chain([first], rows), [str(column) for column in range(len(first))]  # type: ignore[assignment]
    columns = [column for column, key in enumerate(keys) if column != label and key[-1:].isdigit()]
    columns = [column for column in columns if keys[column] not in _NOT_PIXELS]
    if len({keys[column].rstrip(string.digits) for column in columns}) == 1:  # pixel0, pixel1, ... in any order
        columns = natsorted(columns, key=keys.__getitem__)
    pixels: list[np.ndarray] = []
    labels = []
    for row in rows:
        try:
            values = np.array([row[column] for column in columns], np.float32)
            labels.append(row[label].removesuffix(".0"))
        except (ValueError, IndexError):
            raise UserError(
                f"{name}: image {len(pixels) + 1} does not have {len(columns)} pixels that are plain numbers. "
                "Correct or remove its row."
            ) from None
        whole = values.clip(0, 255).astype(np.uint8)
        pixels.append(whole if (whole == values).all() else values)
    return (_as_images(np.stack(pixels), name), np.array(labels)) if pixels else None
