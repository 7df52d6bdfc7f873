"""What all figures share."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from PIL import Image

from pixelproof.core.files import atomic

BLUE, ORANGE, GREEN, RED, GREY = "#2b6cb0", "#dd8a1c", "#2f855a", "#c53030", "#9aa3ad"
DPI = 100
_WIDE_FONTS = ("Noto Sans CJK KR", "Noto Sans CJK JP", "Malgun Gothic", "Apple SD Gothic Neo", "NanumGothic")
_INSTALLED = {font.name for font in font_manager.fontManager.ttflist}

matplotlib.rcParams.update(
    {
        "font.family": ["DejaVu Sans", *[name for name in _WIDE_FONTS if name in _INSTALLED][:1]],
        "font.size": 9,
        "text.parse_math": False,  # a class named $5 or $10 is not a formula
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titleweight": "bold",
        "axes.titlesize": 10,
        "axes.titlepad": 9,
        "axes.titley": 1,  # fixed, which spares a pass of measuring text
        "legend.frameon": False,
    }
)
warnings.filterwarnings("ignore", "Glyph .* missing from font")


def short(name: str, most: int = 22) -> str:
    """Cut from the middle, since long names often differ only at the end."""
    name = " ".join(name.split())
    return name if len(name) <= most else f"{name[: most // 2]}…{name[len(name) - (most - 1) // 2 :]}"


def room_for(names: Sequence[str]) -> float:
    """Inches for the widest of some labels."""
    return 0.25 + 0.08 * max(sum(2 if ord(letter) > 0x2E7F else 1 for letter in name) for name in names)


def panels(
    count: int = 1,
    width: float = 4.6,
    height: float = 3.4,
    left: float = 0.75,
    bottom: float = 0.55,
    right: float = 0.25,
) -> tuple[Figure, list[Any]]:
    """Axes side by side, with sizes in inches. Fixed margins draw in half the time of an automatic layout."""
    across, down = count * (left + width) + right, bottom + height + 0.45
    figure = Figure((across, down), DPI)
    places = (
        ((left + at * (left + width)) / across, bottom / down, width / across, height / down) for at in range(count)
    )
    return figure, [figure.add_axes(place) for place in places]


def save(figure: Figure, path: Path) -> None:
    """Signed, so that `predict --figure` can tell an earlier figure from a user's image."""
    with atomic(path) as draft:
        figure.savefig(draft, metadata={"Software": "pixelproof"}, pil_kwargs={"compress_level": 2})


def thumbnail(pixels: np.ndarray, side: int) -> Image.Image:
    """Small images keep their sharp pixels."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert("RGB")
    scale = side / max(image.size)
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.NEAREST if scale > 2 else Image.Resampling.BICUBIC)


class Sheet:
    """Pictures in a grid, drawn straight onto the figure: an Axes for each would take ten times as long."""

    SIDE = 112

    def __init__(self, title: str, count: int, columns: int, lines: int = 1, extra: int = 0) -> None:
        self.columns, self.cell = columns, (self.SIDE + 12 + extra, self.SIDE + 14 + 14 * lines)
        self.width = max(12 + min(count, columns) * self.cell[0], 24 + 9 * len(title))
        self.height = 40 + math.ceil(count / columns) * self.cell[1]
        self.figure = Figure((self.width / DPI, self.height / DPI), DPI)
        self.write(12, 10, title, weight="bold", size=10)

    def place(self, at: int, pixels: np.ndarray, caption: str = "", colour: str = "black") -> tuple[int, int]:
        """Returns the cell's top left corner."""
        x, y = 12 + at % self.columns * self.cell[0], 38 + at // self.columns * self.cell[1]
        image = thumbnail(pixels, self.SIDE)
        self.figure.figimage(np.asarray(image), x, self.height - y - (self.SIDE + image.height) // 2, zorder=-1)
        if caption:
            self.write(x, y + self.SIDE + 4, caption, color=colour, size=8)
        return x, y

    def write(self, x: float, y: float, text: str, **style: Any) -> None:
        self.figure.text(x / self.width, 1 - y / self.height, text, va="top", **style)


def grid(title: str, images: Sequence[np.ndarray] | np.ndarray, captions: Sequence[str], columns: int = 8) -> Figure:
    sheet = Sheet(title, len(images), columns, lines=max(caption.count("\n") + 1 for caption in captions))
    for at, (image, caption) in enumerate(zip(images, captions, strict=True)):
        sheet.place(at, image, caption)
    return sheet.figure
