"""The whole pipeline, on tiny data, in a copy of this project."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

import pixelproof
from pixelproof.core.files import set_dataset
from pixelproof.core.machine import dvc
from pixelproof.core.settings import Params

PROJECT = Path(__file__).parents[1]


def test_the_pipeline_learns_stripes(tmp_path):
    rng = np.random.default_rng(0)
    stripes = np.indices((16, 16)) // 2 % 2 * 100
    for name, pattern in zip(("across", "down"), stripes, strict=True):
        (tmp_path / "images" / name).mkdir(parents=True)
        for number in range(40):
            pixels = (pattern + rng.integers(0, 150, (16, 16))).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / "images" / name / f"{number}.png")

    copy = tmp_path / "project"
    for name in ("stages", "pixelproof"):
        if (PROJECT / name).exists():
            shutil.copytree(PROJECT / name, copy / name)
    for name in ("dvc.yaml", "custom_model.py", ".gitignore", ".dvcignore"):
        shutil.copy(PROJECT / name, copy)
    # The default settings, since the project's own may suit its images alone.
    settings = {"tune": {"trials": 0}, "train": {"epochs": 5}}
    defaults = Params.model_validate(settings).model_dump(warnings=False)
    (copy / "params.yaml").write_text("".join(f"{name}: {json.dumps(value)}\n" for name, value in defaults.items()))
    set_dataset(copy / "params.yaml", (tmp_path / "images").as_posix())
    subprocess.run(["git", "init", "--quiet"], cwd=copy, check=True)

    assert dvc("init", "--quiet", cwd=copy)
    assert dvc("repro", cwd=copy)
    assert json.loads((copy / "reports" / "metrics.json").read_text())["accuracy"] >= 0.9
    assert pixelproof.load(copy / "model").predict(tmp_path / "images" / "down" / "0.png").prediction == "down"
