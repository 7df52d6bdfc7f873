"""Alter a whole batch of uint8 images at random. Stored copies and fresh batches both come from here."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pixelproof.core.settings import AugmentSettings

STRENGTHS = ("shift", "rotate", "zoom", "shear", "brightness", "contrast")


def alter(
    images: np.ndarray, policy: AugmentSettings, rng: np.random.Generator, flips: np.ndarray | None = None
) -> np.ndarray:
    """Edges are filled with the nearest pixel. `flips` says which images to mirror, if not a random half."""
    if policy.mirror:
        flips = rng.random(len(images)) < 0.5 if flips is None else flips
        images = images.copy()
        images[flips] = images[flips, :, ::-1]
    if policy.rotate or policy.zoom or policy.shear:
        images = _warp(images, policy, rng)
    elif policy.shift:
        images = _shift(images, policy.shift, rng)
    if policy.brightness or policy.contrast:
        gain, contrast = (
            1 + _spread(rng, len(images), limit)[..., None] for limit in (policy.brightness, policy.contrast)
        )
        mean = images.mean((1, 2, 3), np.float32, keepdims=True)
        images = (((images - mean) * contrast + mean) * gain + 0.5).clip(0, 255).astype(np.uint8)
    return images


def _spread(rng: np.random.Generator, count: int, limit: float) -> np.ndarray:
    return rng.uniform(-limit, limit, (count, 1, 1)).astype(np.float32)


def _shift(images: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Whole pixels need no interpolation, which makes this ten times quicker than a warp."""
    count, height, width, channels = images.shape
    down, across = round(share * height), round(share * width)
    padded = np.pad(images, ((0, 0), (down, down), (across, across), (0, 0)), "edge")
    windows = sliding_window_view(padded, (height, width, channels), axis=(1, 2, 3))  # type: ignore[call-overload]
    return windows[
        np.arange(count), rng.integers(2 * down + 1, size=count), rng.integers(2 * across + 1, size=count), 0
    ]


def _warp(images: np.ndarray, policy: AugmentSettings, rng: np.random.Generator) -> np.ndarray:
    count, height, width, channels = images.shape
    angle, shear = (np.radians(_spread(rng, count, limit)) for limit in (policy.rotate, policy.shear))
    scale = 1 + _spread(rng, count, policy.zoom)
    y = np.arange(height, dtype=np.float32)[:, None] - (height - 1) / 2
    x = np.arange(width, dtype=np.float32) - (width - 1) / 2
    sine, cosine, slant = scale * np.sin(angle), scale * np.cos(angle), np.tan(shear)
    down = (cosine + sine * slant) * y + (sine * x + (height - 1) / 2 + height * _spread(rng, count, policy.shift))
    across = (cosine * slant - sine) * y + (cosine * x + (width - 1) / 2 + width * _spread(rng, count, policy.shift))
    down, across = down.clip(0, height - 1.001), across.clip(0, width - 1.001)
    top, left = down.astype(np.int32), across.astype(np.int32)
    corner = (np.arange(count)[:, None, None] * height + top) * width + left
    below, right = np.float32(down - top), np.float32(across - left)

    def blend(plane: np.ndarray) -> np.ndarray:
        upper = plane.take(corner) * (1 - right) + plane.take(corner + 1) * right
        lower = plane.take(corner + width) * (1 - right) + plane.take(corner + width + 1) * right
        return (upper + (lower - upper) * below + 0.5).astype(np.uint8)

    return np.stack([blend(images[..., channel].ravel()) for channel in range(channels)], axis=-1)
