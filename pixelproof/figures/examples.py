"""Figures of single images."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from pixelproof.figures.canvas import BLUE, GREEN, GREY, RED, Sheet, short

BAR = 150


def with_probabilities(
    title: str,
    images: Sequence[np.ndarray] | np.ndarray,
    probabilities: Sequence[Mapping[str, float]],
    predictions: Sequence[str],
    captions: Sequence[str],
    labels: Sequence[str] | None = None,
) -> Figure:
    """Each image beside bars for its likeliest classes: green for its label, red for a wrong answer."""
    sheet = Sheet(title, len(images), columns=3, extra=BAR + 50)
    for at, (image, scores, prediction) in enumerate(zip(images, probabilities, predictions, strict=True)):
        colours = {prediction: BLUE} if labels is None else {prediction: RED, labels[at]: GREEN}
        x, y = sheet.place(at, image, short(captions[at], 44), colours[prediction])
        names = sorted(scores, key=lambda name: (name not in colours, -scores[name]))[:3]
        for line, name in enumerate(sorted(names, key=lambda name: -scores[name])):
            left, top = x + sheet.SIDE + 8, y + 36 * line
            sheet.write(left, top, f"{scores[name]:.0%}  {short(name)}", size=8)
            corner, length = (left, sheet.height - top - 27), max(1, BAR * scores[name])
            sheet.figure.patches.append(Rectangle(corner, length, 11, color=colours.get(name, GREY), lw=0))
    return sheet.figure


def to_check(images: np.ndarray, files: Sequence[str], labels: Sequence[str], rivals: Sequence[str]) -> Figure:
    title = "Training and validation labels to check, the most doubtful first"
    sheet = Sheet(title, len(images), columns=3, extra=BAR + 50)
    for at, (image, file, label, rival) in enumerate(zip(images, files, labels, rivals, strict=True)):
        x, y = sheet.place(at, image, short(file, 44))
        for top, words, name, colour in ((y + 14, "labelled", label, "black"), (y + 60, "looks like", rival, RED)):
            sheet.write(x + sheet.SIDE + 8, top, words, size=8)
            sheet.write(x + sheet.SIDE + 8, top + 15, short(name), color=colour, weight="bold")
    return sheet.figure


def overlaid(image: np.ndarray, heat: np.ndarray) -> np.ndarray:
    colours = 255 * colormaps["inferno"](heat)[..., :3]
    return (0.45 * image.mean(2, keepdims=True) + 0.55 * colours).astype(np.uint8)
