"""The evaluation's figures, and the one page that shows everything."""

import base64
import io
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Template
from matplotlib.figure import Figure

from pixelproof.core import paths
from pixelproof.core.files import atomic
from pixelproof.evaluation.assessment import Assessment, verdict
from pixelproof.evaluation.occlusion import heat_map
from pixelproof.evaluation.outputs import class_table
from pixelproof.figures import scores
from pixelproof.figures.canvas import grid, save, short, thumbnail
from pixelproof.figures.examples import overlaid, to_check, with_probabilities


def write_figures(assessment: Assessment, record: dict[str, Any]) -> None:
    shutil.copytree(paths.DATA_FIGURES, paths.FIGURES, copy_function=shutil.copyfile, dirs_exist_ok=True)
    shutil.copyfile(paths.AUGMENT_PREVIEW, paths.FIGURES / paths.AUGMENT_PREVIEW.name)
    for name, figure in (*_score_figures(assessment, record), *_example_figures(assessment)):
        save(figure, paths.FIGURES / f"{name}.png")


def _score_figures(assessment: Assessment, record: dict[str, Any]) -> Iterator[tuple[str, Figure]]:
    test, classes, folded = assessment.test, assessment.classes, assessment.out_of_fold
    yield "confusion", scores.confusion(test, classes)
    yield "roc", scores.roc(test, classes)
    yield "calibration", scores.calibration(test, assessment.metrics["calibration_error"])
    if record["history"]:
        yield "learning", scores.learning(record["history"])
    if folded:
        yield "confusion_out_of_fold", scores.confusion(folded, classes, "Confusion out of fold")
    if len(classes) == 2 and (curve := (folded or test).curve(1)).defined:
        origin = "out of fold" if folded else "on the test split"
        yield "thresholds", scores.thresholds(curve, classes[1], assessment.model.about.threshold, origin)
    if record["search"].get("best") is not None:
        yield "search", scores.search(record["search"])


def _example_figures(assessment: Assessment) -> Iterator[tuple[str, Figure]]:
    data, test, classes, model = assessment.data, assessment.test, assessment.classes, assessment.model

    def answers(title: str, places: np.ndarray) -> Figure:
        rows, probabilities, predictions = assessment.rows[places], test.probabilities[places], test.predictions[places]
        labels = [classes[label] for label in data.label[rows]]
        captions = [f"{short(label)}: {data.path[row]}" for label, row in zip(labels, rows, strict=True)]
        named = [dict(zip(classes, row.tolist(), strict=True)) for row in probabilities]
        return with_probabilities(
            title, data.pixels[rows], named, [classes[at] for at in predictions], captions, labels
        )

    sample = np.random.default_rng(0).permutation(len(assessment.rows))[:9]
    for name, title, places in (
        ("predictions", "Test images at random (green: the label; red: a wrong answer)", sample),
        ("mistakes", "The most confident mistakes (green: the label; red: the answer)", assessment.mistakes[:9]),
    ):
        if len(places):
            yield name, answers(title, places)

    if len(rows := assessment.suspects[assessment.margins < 0][:9]):
        given, rivals = ([classes[at] for at in some] for some in (data.label[rows], assessment.rivals[: len(rows)]))
        yield "suspect_labels", to_check(data.pixels[rows], data.path[rows].tolist(), given, rivals)

    if data.facts.kind != "constant":
        places = np.array(list(dict.fromkeys([*assessment.mistakes[:2], *sample]))[:4])
        images, captions = [], []
        for image, label, prediction in zip(
            data.pixels[assessment.rows[places]], test.labels[places], test.predictions[places], strict=True
        ):
            images += [image, overlaid(image, heat_map(model.probabilities, image))]
            captions += [short(classes[label], 17), f"says {short(classes[prediction], 12)}"]
        yield (
            "heat_maps",
            grid("Where the model looks: covering the bright parts changes its answer most", images, captions),
        )


def write_page(assessment: Assessment, record: dict[str, Any], beta: float, gallery: int) -> None:
    data, test, classes = assessment.data, assessment.test, assessment.classes
    mistakes = [
        {
            "image": _jpeg(data.pixels[assessment.rows[at]]),
            "path": data.path[assessment.rows[at]],
            "label": int(test.labels[at]),
            "prediction": classes[test.predictions[at]],
            "confidence": test.confidence[at],
        }
        for at in assessment.mistakes[:gallery]
    ]
    template = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"), autoescape=True)
    page = template.render(
        record=record,
        facts=data.facts,
        verdict=verdict(assessment),
        metrics=assessment.metrics,
        beta=beta,
        table=class_table(assessment, beta),
        pairs=test.confused_pairs(10),
        mistakes=mistakes,
        mistake_count=len(assessment.mistakes),
        figures={file.stem: base64.b64encode(file.read_bytes()).decode() for file in paths.FIGURES.glob("*.png")},
    )
    with atomic(paths.PAGE) as draft:
        draft.write_text(page, encoding="utf-8")


def _jpeg(pixels: np.ndarray) -> str:
    buffer = io.BytesIO()
    thumbnail(pixels, 128).save(buffer, "JPEG", quality=85)
    return base64.b64encode(buffer.getvalue()).decode()
