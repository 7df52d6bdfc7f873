"""The whole `dvc repro`, from a fresh clone."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from benchmarks.measure import Figures, timed

ROOT = Path(__file__).parents[1]
PHOTO_SETS = ("dogs6", "cats_dogs", "flowers", "clothing", "rice")
# name: the data set (a card, or a name in the data folder), and the settings that differ from the defaults
PIPELINES: dict[str, tuple[str, dict[str, Any]]] = {
    "digits": ("datasets/digits.yaml", {}),
    "cifar10-1-epoch": ("cifar10.npz", {"train.epochs": 1}),
    "cifar10-1-epoch-float32": ("cifar10.npz", {"train.epochs": 1, "train.precision": "float32"}),
    "cifar10-quick": ("cifar10.npz", {"train.effort": "quick"}),
    "cifar10-10-epochs": ("cifar10.npz", {"train.epochs": 10}),
    "cifar10": ("cifar10.npz", {}),
    "cifar10-thorough": ("cifar10.npz", {"train.effort": "thorough"}),
    "fashion-mnist": ("datasets/fashion-mnist.yaml", {}),
    "sample": ("sample.npz", {}),
    "sample-pretrained": ("sample.npz", {"model.kind": "pretrained"}),
    "letters": ("letters.npz", {}),
    "mnist": ("mnist.npz", {}),
    **{name: (name, {}) for name in PHOTO_SETS},
}


@contextmanager
def fresh_clone(dataset: str | Path, settings: dict[str, Any]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
        yaml, file = YAML(), Path(folder, "params.yaml")
        params = yaml.load(file)
        for dotted, value in (settings | {"dataset": str(dataset)}).items():
            section, _, name = dotted.rpartition(".")
            (params[section] if section else params)[name] = value
        yaml.dump(params, file)
        yield Path(folder)


def run_dvc(clone: Path, *arguments: str) -> Figures:
    timing = timed(["dvc", *arguments], clone)
    metrics = clone / "reports" / "metrics.json"
    scores = json.loads(metrics.read_text()) if metrics.exists() else {}
    kept = {name: round(scores[name], 4) for name in ("accuracy", "calibration_error") if name in scores}
    return timing.figures() | {"stages": timing.stages()} | kept


def pipeline(name: str, data: Path) -> dict[str, Figures]:
    dataset, settings = PIPELINES[name]
    with fresh_clone(dataset if dataset.startswith("datasets/") else data / dataset, settings) as clone:
        results = {name: run_dvc(clone, "repro")}
        if name == "digits":
            results["digits-lr"] = run_dvc(clone, "exp", "run", "-S", "lr=1e-3")
        return results
