"""Every way of using a model gives the answer that evaluate scored."""

import base64
import json
import os
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import mlflow
import numpy as np
import pytest
from click.testing import CliRunner
from helpers import ROOT, class_folders, encoded, free_port, planned, read_csv, server, write
from PIL import Image

import pixelproof
from pixelproof.cli import main
from pixelproof.commands.export import check_export
from pixelproof.commands.formats import ESTIMATOR_FORMATS, NETWORK_FORMATS
from pixelproof.core import paths
from pixelproof.core.arrays import map_arrays
from pixelproof.core.errors import UserError
from pixelproof.core.kinds import SCIKIT_LEARN, USES
from pixelproof.evaluation.assessment import assess
from pixelproof.models.loop import Watch
from pixelproof.models.train import train_model
from pixelproof.tracking.recorder import _log_model
from pixelproof.tracking.store import Store


def trained(dataset, values):
    shutil.copy(ROOT / "custom_model.py", ".")
    write(paths.PARAMS, f"dataset: {json.dumps(str(dataset))}")
    data, task, plan = planned(dataset, values)
    train_model(data, task, plan, Watch(), "test-model")
    return assess(data, pixelproof.load(), map_arrays(paths.FINDINGS), 2)


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def post(url, body, kind="application/octet-stream"):
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": kind}), timeout=60)
    except urllib.error.HTTPError as error:
        response = error
    return response.status, json.load(response)


@contextmanager
def serving(*options):
    url = f"http://127.0.0.1:{(port := free_port())}"
    with server(["pixelproof", "serve", "--port", str(port), *options], f"{url}/health"):
        yield url


@pytest.fixture
def photographs(real, tmp_path):
    for split, count in (("train", 12), ("test", 3)):
        for folder in sorted((real("dogs6") / split).iterdir())[:3]:
            files = sorted(folder.iterdir())[: count + 2]
            for file in files[:count]:
                write(tmp_path / split / folder.name / file.name, file.read_bytes())
    exif, cut_out = Image.Exif(), Image.open(files[-1]).convert("RGBA")
    exif[0x0112] = 6
    cut_out.putalpha(Image.radial_gradient("L").resize(cut_out.size))
    write(
        tmp_path / "test" / folder.name / "phone.jpg",
        encoded(Image.open(files[-2]).rotate(90, expand=True), "JPEG", exif=exif),
    )
    write(tmp_path / "test" / folder.name / "transparent.png", encoded(cut_out))
    return tmp_path


@pytest.mark.parametrize("kind", USES)
def test_all_routes_agree(kind, photographs, backbone, tmp_path_factory):
    values = {"model.kind": kind, "preprocess.size": 32, "preprocess.validation": 0.3}
    if kind == "pretrained":
        values["preprocess.size"] = backbone("auto").side
    assessment = trained(photographs, values | ({"augment.mirror": True} if kind == "cnn" else {}))
    files = [photographs / path for path in assessment.data.path[assessment.rows]]
    contents, model = [file.read_bytes() for file in files], pixelproof.load()

    def check(answers):
        assert [answer["prediction"] for answer in answers] == [
            assessment.classes[at] for at in assessment.test.predictions
        ]
        assert [float(answer["confidence"]) for answer in answers] == pytest.approx(
            assessment.test.confidence, abs=0.01
        )

    for sources in (files, contents, map(Image.open, files), assessment.data.pixels[assessment.rows]):
        check(list(map(vars, model.predict(sources))))
    command("predict", *files, "--output", "out.csv")
    check(read_csv(Path("out.csv")))
    with serving() as url:
        check([post(f"{url}/predict", content)[1] for content in contents])

    store = Store()
    logged = _log_model(store.client.create_run(store.experiment).info.run_id)
    check(mlflow.pyfunc.load_model(logged).predict(contents).to_dict("records"))
    if kind in ("cnn", "forest"):  # one for each runtime, since this server is slow to start
        elsewhere, port = tmp_path_factory.mktemp("elsewhere"), str(free_port())
        mlflow.artifacts.download_artifacts(logged, dst_path=str(elsewhere))
        start = ["mlflow", "models", "serve", "-m", ".", "--env-manager", "local", "--port", port]
        with server(start, f"http://127.0.0.1:{port}/ping", cwd=elsewhere):
            body = json.dumps({"inputs": [base64.b64encode(content).decode() for content in contents]}).encode()
            check(post(f"http://127.0.0.1:{port}/invocations", body, "application/json")[1]["predictions"])

    for name, export in (ESTIMATOR_FORMATS if kind in SCIKIT_LEARN else NETWORK_FORMATS).items():
        if "quantised" not in name:
            pixels = assessment.data.pixels[assessment.rows]
            same, gap, *_ = check_export(export, model, Path(name), pixels, assessment.test.probabilities, False)
            assert (same, gap < 0.01) == (1, True), name
    if kind == "pretrained":  # whole, in a new process with no downloads at hand
        assert assessment.metrics["accuracy"] >= 0.9
        code = "import keras; print(keras.saving.load_model('model/model.keras').output_shape)"
        offline = os.environ | {"HF_HOME": "nowhere", "HF_HUB_OFFLINE": "1"}
        assert "(None, 3)" in subprocess.check_output([sys.executable, "-c", code], env=offline, text=True)


@pytest.fixture
def colours(tmp_path):
    trained(class_folders(tmp_path / "set", ["=1+1", "<b>green", "blue"]), {"model.kind": "sgd"})
    return tmp_path / "set"


def test_predict_goes_on_past_bad_files_and_writes_no_formula(colours, tmp_path):
    write(Path("@cmd.png"), (colours / "=1+1" / "0_0.png").read_bytes())
    write(tmp_path / "new" / "bad.jpg", b"")
    archive = shutil.make_archive(tmp_path / "blue", "zip", colours / "blue")
    result = command(
        "predict", "@cmd.png", "gone.png", tmp_path / "new", archive, "-o", "out.csv", "--figure", "out.png"
    )
    rows = read_csv(Path("out.csv"))
    assert "test-model" in result.output
    assert (rows[0]["path"], rows[0]["prediction"]) == ("'@cmd.png", "'=1+1")
    assert [row["error"] for row in rows[1:3]] == ["No such file or directory", "an empty file"]
    assert [row["prediction"] for row in rows[3:]] == ["blue"] * 20
    assert Image.open("out.png").width > 500
    assert command("predict", "@cmd.png", "-o", write(Path("labels.csv"), "file,label")).exit_code == 1
    assert Path("labels.csv").read_text() == "file,label"
    assert command("predict", "@cmd.png", "-o", "out.csv", "--figure", "out.png").exit_code == 0
    assert command("predict", "@cmd.png", "--figure", colours / "blue" / "0_0.png").exit_code == 1
    assert Image.open(colours / "blue" / "0_0.png").width == 24
    command("predict", "@cmd.png", "-o", "out.json", "--top", 2)
    assert len(json.loads(Path("out.json").read_text())[0]["probabilities"]) == 2


def test_a_model_of_another_data_set_is_not_taken_by_default(colours):
    write(paths.PARAMS, "dataset: other")
    with pytest.raises(UserError, match=r"params\.yaml names other"):
        pixelproof.load()
    assert pixelproof.load("model").predict(colours / "blue" / "0_0.png").prediction == "blue"


def test_an_export_that_disagrees_is_refused_and_not_kept(colours, monkeypatch):
    assert "100.0%" in command("export").output
    assert {file.name for file in Path("exports/test-model/onnx").iterdir()} == {"model.json", "model.onnx"}
    monkeypatch.setitem(ESTIMATOR_FORMATS, "onnx", lambda *_: lambda images: np.full((len(images), 3), 1 / 3))
    result = command("export", "-o", "bad")
    assert (result.exit_code, "Refused onnx" in result.output) == (1, True)
    assert not list(Path("bad").rglob("model.*"))


def test_the_server_under_load_and_bad_input(colours):
    files = sorted(colours.rglob("*.png"))
    expected = [answer.prediction for answer in pixelproof.load().predict(files)]
    with serving("--max-megabytes", "1") as url, ThreadPoolExecutor(16) as pool:

        def is_right(number):
            if number % 10 == 0:
                return post(f"{url}/predict", [b"", b"text", files[0].read_bytes()[:99]][number % 3])[0] == 400
            return post(f"{url}/predict", files[number % 60].read_bytes())[1]["prediction"] == expected[number % 60]

        assert all(pool.map(is_right, range(2000)))
        assert post(f"{url}/predict", bytes(10**6 + 1))[0] == 413
        form = (
            b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n%s\r\n--x--\r\n'
            % files[0].read_bytes()
        )
        assert post(f"{url}/predict", form, "multipart/form-data; boundary=x")[1]["prediction"] == expected[0]
        assert post(f"{url}/predict", b"nonsense", "multipart/form-data; boundary=x")[0] == 400
        assert "/predict" in json.load(urllib.request.urlopen(f"{url}/openapi.json"))["paths"]


def test_the_servers_page(colours, page):
    with serving() as url:
        page.goto(url)
        page.set_input_files("input", colours / "<b>green" / "0_0.png")
        page.wait_for_selector("progress")
        assert page.inner_text("#answer").endswith("<b>green")
        page.set_input_files("input", write(Path("bad.jpg"), b"text"))
        page.wait_for_selector("text=not an image")
