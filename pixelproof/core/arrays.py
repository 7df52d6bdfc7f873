"""`.npz` files that are written in pieces and read through a memory map, so that none need fit in memory."""

import struct
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from pixelproof.core.files import atomic


@dataclass
class Stream:
    """An array that arrives in pieces along its first axis."""

    shape: tuple[int, ...]
    dtype: type
    pieces: Iterable[np.ndarray]


def spans(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def pieces_of(rows: np.ndarray, array: np.ndarray, values: int = 4_000_000) -> Iterator[np.ndarray]:
    """Cut `rows` so that each piece selects about `values` numbers from `array`."""
    return (rows[span] for span in spans(len(rows), max(1, values // int(np.prod(array.shape[1:])))))


def save_arrays(path: Path, /, **arrays: np.ndarray | Stream) -> None:
    """The same arrays give the same bytes, so DVC sees no change where there is none."""
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in arrays.items():
            header = {"descr": npy.dtype_to_descr(np.dtype(array.dtype)), "fortran_order": False, "shape": array.shape}
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, header)
                for piece in array.pieces if isinstance(array, Stream) else [array]:
                    member.write(piece.astype(array.dtype, copy=False).tobytes())


def map_arrays(path: Path) -> dict[str, np.ndarray]:
    """`np.load` maps no member of an `.npz`, but an uncompressed one can be mapped at its offset."""
    arrays: dict[str, np.ndarray] = {}
    with zipfile.ZipFile(path) as archive, path.open("rb") as file:
        for entry in archive.infolist():
            name = entry.filename.removesuffix(".npy")
            with archive.open(entry) as member:
                if entry.compress_type != zipfile.ZIP_STORED or entry.file_size < 2**24:
                    arrays[name] = npy.read_array(member)
                    continue
                read = npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
                shape, fortran, dtype = read(member)
                if dtype.hasobject:
                    raise ValueError(f"{name} holds Python objects")
                file.seek(entry.header_offset + 26)  # the lengths of the entry's name and extra field
                offset = entry.header_offset + 30 + sum(struct.unpack("<HH", file.read(4))) + member.tell()
            arrays[name] = np.asarray(np.memmap(path, dtype, "r", offset, shape, "F" if fortran else "C"))
    return arrays
