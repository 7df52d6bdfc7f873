"""Find pairs of images that are one picture: resized, recompressed or slightly brightened.

Whether two images match depends on those two alone, so other images cannot change it. Each image is reduced to its
lowest cosine frequencies, which survive such edits. Random projections of these give sort keys under which similar
images lie close together, and only neighbours are compared: n log n in all.
"""

from dataclasses import dataclass

import numpy as np

from pixelproof.core.arrays import pieces_of, spans
from pixelproof.core.machine import in_parallel

FREQUENCIES = 10
SORTS, NEIGHBOURS = 32, 12
# How far apart two shapes may be (1 - cosine). Drawings on a plain ground look alike, so they get less room.
PHOTO_TOLERANCE, DRAWING_TOLERANCE, TINY_TOLERANCE = 0.035, 0.002, 0.0005
MAX_LEFTOVER = 7  # grey levels


@dataclass
class Fingerprints:
    shape: np.ndarray  # unit vectors, blind to brightness and contrast
    coarse: np.ndarray  # the lowest frequencies as they are, so that their length is in grey levels
    colour: np.ndarray  # mean red, green and blue in each quarter
    tolerance: np.ndarray


def near_copies(pixels: np.ndarray) -> np.ndarray:
    """Pairs of rows, each with the lower row first."""
    prints = fingerprints(pixels)
    pairs = _candidates(prints)
    return np.concatenate([pairs[span][_match(prints, *pairs[span].T)] for span in spans(len(pairs) + 1, 50_000)])


def fingerprints(pixels: np.ndarray) -> Fingerprints:
    height, width = pixels.shape[1:3]
    count = min(FREQUENCIES, height, width)
    down, across = (np.cos(np.pi * np.outer(range(count), np.arange(n) + 0.5) / n) / n for n in (height, width))
    # Low frequencies dominate every picture. Weighting by frequency lets the detail speak.
    weights = np.hypot(*np.mgrid[:count, :count]).astype(np.float32)
    step = max(1, min(height, width) // 32)

    def describe(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        images = pixels[rows].astype(np.float32)
        grey = images @ np.array([0.3, 0.59, 0.11], np.float32)
        spectrum = down.astype(np.float32) @ grey @ across.T.astype(np.float32)
        shape = (spectrum * weights).reshape(len(rows), -1)
        coarse = 2 * spectrum[:, :6, :6].reshape(len(rows), -1)[:, 1:]
        strength = np.linalg.norm(shape, axis=1, keepdims=True)
        sparse = images[:, ::step, ::step]
        quarters = [part for half in np.array_split(sparse, 2, 1) for part in np.array_split(half, 2, 2)]
        colour = np.stack([np.einsum("nhwc->nc", part) / (part.shape[1] * part.shape[2]) for part in quarters], 1)
        flat = grey[:, ::step, ::step].reshape(len(rows), -1)
        extreme = np.maximum((flat < 8).mean(1), (flat > 247).mean(1))
        is_grey = np.abs(colour - colour[..., :1]).max((1, 2)) < 0.5
        tolerance = np.where(is_grey & (extreme > 0.1), DRAWING_TOLERANCE, PHOTO_TOLERANCE)
        tolerance = tolerance if min(height, width) >= 16 else np.full(len(rows), TINY_TOLERANCE)
        return (
            np.where(strength > 0.05, shape / (strength + 1e-9), 0),
            coarse,
            colour,
            tolerance,
        )  # a blank image has no shape

    parts = in_parallel(describe, pieces_of(np.arange(len(pixels)), pixels, 1_000_000))
    return Fingerprints(*map(np.concatenate, zip(*parts, strict=True)))


def _candidates(prints: Fingerprints) -> np.ndarray:
    count = len(prints.shape)
    planes = np.random.default_rng(0).normal(size=(prints.shape.shape[1], 32 * SORTS)).astype(np.float32)
    bits = np.concatenate([np.packbits(prints.shape[span] @ planes > 0, axis=1) for span in spans(count, 8192)])
    signature = np.ascontiguousarray(bits.view(np.uint64)[:, :3].T)
    # The share of differing bits estimates the angle between two shapes, which rules out most pairs cheaply.
    expected = 192 * np.arccos(1 - prints.tolerance) / np.pi
    allowed = (expected + 3 * np.sqrt(expected)).astype(np.uint8)

    def close_under(key: np.ndarray) -> np.ndarray:
        order = np.argsort(key.astype(np.uint32))
        words, limit, found = signature[:, order], allowed[order], []
        for gap in range(1, NEIGHBOURS + 1):
            distance = np.bitwise_count(words[:, gap:] ^ words[:, :-gap]).sum(0, np.uint8)
            at = np.flatnonzero(distance <= np.maximum(limit[gap:], limit[:-gap]))
            found.append(np.minimum(order[at], order[at + gap]) * count + np.maximum(order[at], order[at + gap]))
        return np.concatenate(found)

    return np.stack(np.divmod(np.unique(np.concatenate(list(in_parallel(close_under, bits.view(">u4").T)))), count), 1)


def _match(prints: Fingerprints, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    distance = 1 - np.einsum("nd,nd->n", prints.shape[first], prints.shape[second])
    # One shape in two colours, or bright and dark, may be two classes.
    a, b = prints.colour[first], prints.colour[second]
    gain = (a.mean((1, 2), keepdims=True) + 25) / (b.mean((1, 2), keepdims=True) + 25)
    hue = np.abs((a - a.mean(2, keepdims=True)) - (b - b.mean(2, keepdims=True)) * gain).max((1, 2), initial=0)
    alike = (hue < 30) & (np.abs(np.log(gain.ravel())) < 0.4)
    # A frame that two pictures share can outweigh what is in it. What is left over after the best fit then tells.
    x, y = prints.coarse[first], prints.coarse[second]
    xx, yy, xy = (np.einsum("nd,nd->n", *pair) for pair in ((x, x), (y, y), (x, y)))
    leftover = np.sqrt(np.maximum(xx * yy - xy**2, 0) / (np.maximum(xx, yy) + 1e-9))
    # Recompression moves the shape and brightening leaves something over, but a copy does not do much of both.
    tolerance = np.maximum(prints.tolerance[first], prints.tolerance[second])
    return alike & (distance / tolerance + leftover / MAX_LEFTOVER <= 1)
