"""Decode a whole listing on all cores, into a file."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import PIL
from diskcache import Cache

from pixelproof.core.arrays import spans
from pixelproof.core.cache import image_cache
from pixelproof.core.console import progress
from pixelproof.core.files import code_digest, digest
from pixelproof.core.machine import in_parallel
from pixelproof.images.decode import Decoded, ImageRule, Levels, Unreadable, decode, open_image
from pixelproof.sources.listing import Entry

Finder = Callable[[str], str | np.ndarray]
SMALL = 64  # up to this side, the fast CNN is the default, and decoding is quicker than a cache
MANY = 15_000  # small files take more Python than codec, so threads gain nothing; this many pay for processes


def typical_size(entries: list[Entry], find: Finder) -> tuple[int, int]:
    """The median height and width, read from the headers of a sample that file order does not change."""
    sizes = []
    for entry in sorted(entries, key=lambda entry: (bool(entry.split), entry.hash))[:301]:
        source = find(entry.path)
        if isinstance(source, np.ndarray):
            return source.shape[0], source.shape[1]
        with suppress(Unreadable), open_image(source) as image:
            sizes.append((image.height, image.width))
    height, width = np.median(sizes or [(SMALL, SMALL)], axis=0)
    return round(height), round(width)


@dataclass
class DecodedSet:
    entries: list[Entry]
    pixels: np.ndarray
    sizes: np.ndarray
    levels: dict[int, Levels]  # by row, for the images deeper than 8 bits
    reused: int


def decode_all(entries: list[Entry], find: Finder, rule: ImageRule, scratch: Path) -> DecodedSet:
    """An entry that cannot be decoded gets its `problem` set, and no row."""
    cache = image_cache("pixels") if max(rule.height, rule.width) > SMALL else None
    decode_some = partial(_decode_some, rule, cache, digest(rule, code_digest("images"), PIL.__version__))
    size = 256 if cache is None else 8
    pieces = ([(find(entry.path), entry.hash) for entry in entries[span]] for span in spans(len(entries), size))
    many = cache is None and len(entries) > MANY and isinstance(find(entries[0].path), str)
    results = chain.from_iterable(in_parallel(decode_some, pieces, processes=many))

    kept: list[Entry] = []
    sizes, levels, reused = [], {}, 0
    with scratch.open("wb") as file, progress("Decoding", len(entries)) as bar:
        for entry, (image, cached) in zip(entries, results, strict=True):
            bar.update()
            if isinstance(image, Unreadable):
                entry.problem = str(image)
                continue
            if image.levels:
                levels[len(kept)] = image.levels
            kept.append(entry)
            sizes.append(image.size)
            reused += cached
            file.write(image.pixels.tobytes())
    shape = (len(kept), rule.height, rule.width, 3)
    pixels = np.asarray(np.memmap(scratch, np.uint8, "r+", shape=shape)) if kept else np.zeros(shape, np.uint8)
    return DecodedSet(kept, pixels, np.array(sizes), levels, reused)


def _decode_some(
    rule: ImageRule, cache: Cache | None, code: str, sources: list[tuple[str | np.ndarray, str]]
) -> list[tuple[Decoded | Unreadable, bool]]:
    """For each source and its hash: the image or what is wrong with it, and whether it came from the cache."""

    def decode_one(source: str | np.ndarray, key: str) -> tuple[Decoded | Unreadable, bool]:
        store = cache if isinstance(source, str) else None
        if store is not None and (known := store.get(key)):
            return known, True
        try:
            image = decode(source, rule)
        except Unreadable as problem:
            return problem, False
        if store is not None:
            store[key] = image
        return image, False

    return [decode_one(source, code + content) for source, content in sources]


def share_levels(decoded: DecodedSet, training: np.ndarray, find: Finder, rule: ImageRule) -> ImageRule:
    """Decode deep images again with one range, the training split's, so that dark ones stay dark."""
    ranges = [levels for row, levels in decoded.levels.items() if training[row]]
    if not ranges:
        return rule
    shared = replace(rule, levels=(min(low for low, _ in ranges), max(high for _, high in ranges)))
    # In an integer array, an image that happens to stay under 256 is as deep as the rest.
    rows = [
        row
        for row, entry in enumerate(decoded.entries)
        if row in decoded.levels or getattr(find(entry.path), "dtype", np.uint8) != np.uint8
    ]
    images = in_parallel(lambda row: decode(find(decoded.entries[row].path), shared), rows)
    for row, image in zip(rows, images, strict=True):
        decoded.pixels[row] = image.pixels
    return shared
