"""Turn any image into the pixels that a model takes."""

import io
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

MAX_PIXELS = 250_000_000  # phones reach 200 million
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "HEIF", "PPM")
MID_GREY = (128, 128, 128)
_TURNS = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}  # EXIF orientation to Image.Transpose

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.")  # notes on damaged metadata and on size, which we judge below

Source = str | os.PathLike[str] | bytes | Image.Image | np.ndarray
Levels = tuple[float, float]


class Unreadable(ValueError):
    """The message says why, and reads well after a file's name."""


@dataclass(frozen=True)
class ImageRule:
    """How an image becomes a model's input. Saved with the model."""

    height: int
    width: int
    resize: str = "stretch"
    channels: int = 3
    levels: Levels | None = None  # black and white for images deeper than 8 bits; None takes each image's own


@dataclass
class Decoded:
    pixels: np.ndarray
    size: tuple[int, int]  # height and width, upright, before resizing
    levels: Levels | None  # the image's own range, if it is deeper than 8 bits


def decode(source: Source, rule: ImageRule) -> Decoded:
    try:
        if isinstance(source, np.ndarray):
            return _from_array(source, rule)
        if isinstance(source, JpegImageFile) and source.tile and source.fp:  # not loaded yet, so read it as its file
            source.fp.seek(0)
            source = source.fp.read()
        if isinstance(source, Image.Image):
            return _from_image(source, rule)
        with open_image(source) as image:
            return _from_image(image, rule)
    except Unreadable:
        raise
    except Exception as error:  # the codecs raise all kinds
        raise Unreadable(f"damaged or cut off ({str(error).strip()})") from None


def open_image(source: str | os.PathLike[str] | bytes) -> Image.Image:
    """Read the header alone. The format is told by the content, never by the name."""
    limit = f"over the limit of {MAX_PIXELS // 10**6} million pixels"
    try:
        image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS)
    except Image.DecompressionBombError:
        raise Unreadable(limit) from None
    except UnidentifiedImageError:
        empty = not (len(source) if isinstance(source, bytes) else os.stat(source).st_size)  # noqa: PTH116
        raise Unreadable("an empty file" if empty else "not an image in a supported format") from None
    except Exception as error:
        raise Unreadable(getattr(error, "strerror", None) or f"damaged or cut off ({error})") from None
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise Unreadable(limit)
    return image


def to_channels(rgb: np.ndarray, channels: int) -> np.ndarray:
    if channels == 3:
        return rgb
    return ((rgb * np.array([77, 150, 29], np.uint16)).sum(-1, np.uint16, keepdims=True) + 128 >> 8).astype(np.uint8)


def _from_array(array: np.ndarray, rule: ImageRule) -> Decoded:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)):
        raise Unreadable(f"an array of shape {array.shape}, but an image is height × width, or height × width × 3")
    levels = None
    if array.dtype.kind in "iu" and rule.levels is None and array.min() >= 0 and array.max() <= 255:
        array = array.astype(np.uint8, copy=False)
    if array.dtype.kind == "f" and rule.levels is None and array.min() >= 0 and array.max() <= 255:
        rule = replace(rule, levels=(0, 1 if array.max() <= 1 else 255))  # the two scales that floats come in
    if array.dtype != np.uint8:
        array, levels = _to_eight_bits(array, rule)
    size = (array.shape[0], array.shape[1])
    if size == (rule.height, rule.width) and array.shape[2:] in ((), (3,)):
        rgb = array if array.ndim == 3 else np.repeat(array[..., None], 3, axis=2)
    else:
        rgb = _from_image(Image.fromarray(array), replace(rule, channels=3)).pixels
    return Decoded(to_channels(rgb, rule.channels), size, levels)


def _from_image(image: Image.Image, rule: ImageRule) -> Decoded:
    size, levels, profile = (image.height, image.width), None, image.info.get("icc_profile")
    factor = _reduction(image, rule)
    if image.format in ("JPEG", "MPO") and image.draft(None, (image.width // factor, image.height // factor)):
        factor = 1
    _scale_transparent_colour(image)
    image.load()
    turn = None
    with suppress(Exception):  # damaged EXIF does not spoil good pixels
        turn = _TURNS.get(image.getexif().get(0x0112, 1))
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        grey, levels = _to_eight_bits(values, rule)
        if "transparency" in image.info:
            grey[values == image.info["transparency"]] = MID_GREY[0]
        image = Image.fromarray(grey)
    image = _flattened(image).reduce(factor)
    if turn is not None:
        image = image.transpose(Image.Transpose(turn))
        size = size[::-1] if turn in (2, 4, 5, 6) else size
    image = _resized(image, rule)
    if profile and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    return Decoded(to_channels(np.asarray(image.convert("RGB")), rule.channels), size, levels)


def _scale_transparent_colour(image: Any) -> None:
    """Pillow brings a 16-bit colour PNG's pixels to 8 bits, but not its transparent colour."""
    if image.format == "PNG" and image.tile and image.tile[0].args == "RGB;16B" and "transparency" in image.info:
        image.info["transparency"] = tuple(value >> 8 for value in image.info["transparency"])


def _reduction(image: Image.Image, rule: ImageRule) -> int:
    """Large images are first shrunk by 2, 4 or 8, which a JPEG gives for free. Enough is left to resize smoothly."""
    room = min(image.size) // (2 * max(rule.height, rule.width))
    return next(factor for factor in (8, 4, 2, 1) if factor <= max(1, room))


def _to_eight_bits(values: np.ndarray, rule: ImageRule) -> tuple[np.ndarray, Levels]:
    values = values.astype(np.float32)
    finite = values[np.isfinite(values)]
    if not finite.size:
        raise Unreadable("no pixel is a finite number")
    # A few dead or hot pixels must not set the range.
    own = (float(np.quantile(finite, 0.001, method="lower")), float(np.quantile(finite, 0.999, method="higher")))
    low, high = rule.levels or own
    scaled = np.nan_to_num((values - low) * (255 / ((high - low) or 1)))
    return scaled.clip(0, 255).round().astype(np.uint8), own


def _flattened(image: Image.Image) -> Image.Image:
    """Lay transparent images on mid-grey, where both dark and white drawings show."""
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, MID_GREY), image.convert("RGBA")).convert("RGB")
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("L" if image.mode == "1" else "RGB")


def _resized(image: Image.Image, rule: ImageRule) -> Image.Image:
    target, box = (rule.width, rule.height), None
    if rule.resize == "crop":  # the centre of a landscape; the top of a portrait, where the face is
        scale = min(image.width / rule.width, image.height / rule.height)
        left = max(0, (image.width - rule.width * scale) / 2)
        box = (left, 0, image.width - left, min(image.height, rule.height * scale))
    elif rule.resize == "pad":
        scale = min(rule.width / image.width, rule.height / image.height)
        target = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    image = image.resize(target, Image.Resampling.BICUBIC, box, reducing_gap=3)
    if target == (rule.width, rule.height):
        return image
    padded = Image.new(image.mode, (rule.width, rule.height), (0, 0, 0, 255) if image.mode == "CMYK" else 0)
    padded.paste(image, ((rule.width - image.width) // 2, (rule.height - image.height) // 2))
    return padded


@lru_cache(maxsize=32)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The conversion from an embedded colour profile, or None where a viewer would ignore it."""
    with suppress(ImageCms.PyCMSError, OSError):
        if mode != "L":
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    return None
