"""`pixelproof export`."""

import shutil
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from tabulate import tabulate

from pixelproof.commands.choose import choose_model
from pixelproof.commands.formats import ESTIMATOR_FORMATS, NETWORK_FORMATS, Exporter
from pixelproof.core import paths
from pixelproof.core.console import muted, say
from pixelproof.core.errors import UserError
from pixelproof.core.files import atomic, files_under
from pixelproof.data.dataset import Dataset
from pixelproof.images.decode import decode
from pixelproof.inference.classifier import DESCRIPTION, ESTIMATOR, Classifier, decide
from pixelproof.sources.dataset import image_finder

IMAGES = 200
TOLERANCE = 0.01  # in any probability
QUANTISED_AGREEMENT = 0.97  # the share of images that keep their class


class Disagrees(Exception):
    pass


def export_model(wanted: Sequence[str], reference: str | None, output: Path) -> bool:
    """Whether every export agreed with the model. One that did not is not kept."""
    model = choose_model(reference)
    formats = ESTIMATOR_FORMATS if (model.folder / ESTIMATOR).exists() else NETWORK_FORMATS
    if unfit := [name for name in wanted if name not in formats]:
        raise UserError(f"A {model.about.kind} model cannot be exported to {unfit[0]}. Choose {' or '.join(formats)}.")
    names = list(wanted or formats)
    if "onnx" in names and not all(map(find_spec, ("onnxruntime", "skl2onnx", "tf2onnx"))):
        advice = "ONNX needs pixelproof's `onnx` extra: in a checkout, `pip install '.[onnx]'`."
        if wanted or names == ["onnx"]:
            raise UserError(advice)
        say(f"Leaving out ONNX. {advice}")
        names.remove("onnx")
    pixels = _validation_images(model)
    say(f"Model: {model}. Checking each export on {len(pixels)} validation images.")
    expected, rows, refused = model.probabilities(pixels), [], []
    for name in names:
        target = output / model.about.name / name
        try:
            with atomic(target) as folder:
                rows.append(
                    [name, *check_export(formats[name], model, folder, pixels, expected, "quantised" in name), target]
                )
        except Disagrees as problem:
            refused.append(f"Refused {name}: {problem}")
    say(
        tabulate(
            rows,
            ("format", "same class", "largest gap", "MB", "ms an image", "folder"),
            floatfmt=("", ".1%", ".5f", ".1f", ".2f"),
        )
    )
    for line in refused:
        say(line)
    return not refused


def check_export(
    export: Exporter, model: Classifier, folder: Path, pixels: np.ndarray, expected: np.ndarray, quantised: bool
) -> list[float]:
    folder.mkdir()
    shutil.copyfile(model.folder / DESCRIPTION, folder / DESCRIPTION)
    try:
        with muted():
            run = export(model.folder, folder)
            run(pixels[:1])
    except OSError:
        raise
    except Exception as error:  # a converter that lacks one of a custom model's layers, as a rule
        raise Disagrees(f"it does not convert or run ({str(error)[:200]}). Choose another format.") from None
    start = time.perf_counter()
    answers = np.concatenate([run(image[None]) for image in pixels])
    milliseconds = 1000 * (time.perf_counter() - start) / len(pixels)
    same = float(np.mean(np.equal(*(decide(each, model.about.threshold)[0] for each in (answers, expected)))))
    gap = float(np.abs(answers - expected).max())
    if not (same >= QUANTISED_AGREEMENT if quantised else gap <= TOLERANCE):
        raise Disagrees(
            f"it gives the model's class for {same:.1%} of the images, and probabilities up to {gap:.3f} off."
        )
    return [same, gap, sum(file.stat().st_size for file in files_under(folder)) / 10**6, milliseconds]


def _validation_images(model: Classifier) -> np.ndarray:
    if not paths.SPLIT.exists():
        raise UserError("An export is checked on the project's validation images. Run `dvc repro` or `dvc pull` first.")
    data = Dataset.load()
    rows = np.sort(np.random.default_rng(0).permutation(data.rows("validation"))[:IMAGES])
    if data.facts.rule == model.about.rule:
        return data.pixels[rows]
    find = image_finder(data.facts.dataset)
    return np.stack([decode(find(path), model.about.rule).pixels for path in data.path[rows]])
