"""Using a trained model: the command, and the two servers."""

import base64
import http.client
import json
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import pixelproof
from benchmarks.measure import Figures, resident_mib, timed
from benchmarks.pipelines import fresh_clone, run_dvc

PORT, CLIENTS = 8765, 16
KERAS_PREDICT = """
import sys, keras
model = keras.saving.load_model("model/model.keras")
images = keras.utils.image_dataset_from_directory(sys.argv[1], labels=None, image_size=(224, 224), shuffle=False)
model.predict(images.map(lambda batch: keras.ops.cast(batch, "uint8")), verbose=0)
"""


def using(data: Path) -> dict[str, Figures]:
    folder = data / "cats_dogs" / "test"
    files = sorted(folder.rglob("*.jpg"))
    with fresh_clone(data / "cats_dogs", {}) as clone:
        run_dvc(clone, "repro")
        commands: dict[str, list[Any]] = {
            "help": ["pixelproof", "--help"],
            "predict-one": ["pixelproof", "predict", files[0]],
            "predict-folder": ["pixelproof", "predict", folder, "--output", "out.csv"],
            "keras/predict-folder": [sys.executable, "-c", KERAS_PREDICT, folder],
        }
        results = {name: timed(command, clone).figures() for name, command in commands.items()}
        images = [file.read_bytes() for file in files[::5]]
        expected = [str(answer.prediction) for answer in pixelproof.load(clone / "model").predict(images)]
        logged = next(clone.glob("mlruns/models/*/artifacts"))
        results["serve"] = _load(["pixelproof", "serve"], clone, _ask_pixelproof, images, expected)
        theirs = ["mlflow", "models", "serve", "--model-uri", str(logged), "--env-manager", "local"]
        return results | {"mlflow/serve": _load(theirs, clone, _ask_mlflow, images, expected)}


def _post(path: str, body: bytes, kind: str) -> tuple[int, Any]:
    connection = http.client.HTTPConnection("127.0.0.1", PORT, timeout=60)
    connection.request("POST", path, body, {"Content-Type": kind})
    response = connection.getresponse()
    return response.status, json.load(response)


def _ask_pixelproof(image: bytes) -> str | int:
    status, answer = _post("/predict", image, "application/octet-stream")
    return answer["prediction"] if status == 200 else status


def _ask_mlflow(image: bytes) -> str | int:
    status, answer = _post(
        "/invocations", json.dumps({"inputs": [base64.b64encode(image).decode()]}).encode(), "application/json"
    )
    return answer["predictions"][0]["prediction"] if status == 200 else status


def _load(
    command: list[str], cwd: Path, ask: Callable[[bytes], str | int], images: list[bytes], expected: list[str]
) -> Figures:
    """2,000 requests, a tenth of them cut off."""

    def one(number: int) -> tuple[float, bool]:
        start, at, bad = time.perf_counter(), number % len(images), number % 10 == 0
        right = ask(images[at][:700] if bad else images[at]) == (400 if bad else expected[at])
        return time.perf_counter() - start, right

    server = psutil.Popen(
        [*command, "--port", str(PORT)], cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        for _ in range(120):
            with suppress(OSError):
                one(1)
                break
            time.sleep(0.5)
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(one, range(200)))
            before, start = resident_mib(server), time.perf_counter()
            waits, right = zip(*pool.map(one, range(2000)), strict=True)
        median, slow = np.percentile(waits, [50, 95]) * 1000
        timing = {"seconds": round(time.perf_counter() - start, 2), "median_ms": round(median), "p95_ms": round(slow)}
        return timing | {"right": sum(right), "warm_mib": before, "peak_mib": resident_mib(server)}
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()
