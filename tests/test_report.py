import numpy as np
from helpers import class_folders, planned, read_csv, write
from PIL import Image

from pixelproof.core import paths
from pixelproof.core.arrays import map_arrays
from pixelproof.evaluation.assessment import assess
from pixelproof.evaluation.metrics import Results
from pixelproof.evaluation.outputs import write_tables
from pixelproof.figures import scores
from pixelproof.figures.canvas import save
from pixelproof.figures.report import write_figures, write_page
from pixelproof.inference.classifier import Classifier
from pixelproof.models.calibration import softmax
from pixelproof.models.loop import Watch
from pixelproof.models.train import train_model

NAMES = ["<img src=x onerror=alert(1)>", "고양이 (큰), $5 or $_^", "=SUM(1)", "two words"]


def test_names_stay_text_and_the_gallery_filters(tmp_path, page):
    data, task, plan = planned(class_folders(tmp_path, NAMES), {"model.kind": "constant"})
    record = vars(train_model(data, task, plan, Watch(), "run")) | {"name": "run", "params": {}, "search": {}}
    assessment = assess(data, Classifier(paths.MODEL), map_arrays(paths.FINDINGS), 2)
    write(paths.AUGMENT_PREVIEW, next(tmp_path.rglob("*.png")).read_bytes())
    paths.DATA_FIGURES.mkdir()
    write_tables(assessment, [], 2)
    write_figures(assessment, record)
    write_page(assessment, record, 2, 100)
    assert {row["label"] for row in read_csv(paths.PREDICTIONS)} == {*NAMES[:2], "'=SUM(1)", "two words"}

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(paths.PAGE.resolve().as_uri())
    assert [url for url in requests[1:] if not url.startswith("data:")] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(name in page.inner_text("body") for name in NAMES)
    assert "too small to tell much" in page.inner_text(".verdict")
    assert "not clearly better than guessing" in page.inner_text(".verdict")
    wrong = assessment.test.labels[assessment.mistakes]
    assert page.locator(".gallery figure:visible").count() == len(wrong)
    page.select_option("select", label=assessment.classes[wrong[0]])
    assert page.locator(".gallery figure:visible").count() == (wrong == wrong[0]).sum() < len(wrong)


def test_figures_keep_their_size_with_a_thousand_classes(tmp_path):
    rng, names = np.random.default_rng(0), [f"a class with a rather long name, number {n}" for n in range(1000)]
    labels = np.arange(2000) % 1000
    probabilities = softmax(rng.normal(size=(2000, 1000)) + 3 * np.eye(1000)[labels])
    for draw in (scores.confusion, scores.roc):
        save(draw(Results(labels, probabilities.argmax(1), probabilities), names), tmp_path / "figure.png")
        assert max(Image.open(tmp_path / "figure.png").size) < 1300
