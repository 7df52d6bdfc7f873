"""Finding wrong labels, and the memory of a long search."""

import csv
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil

from benchmarks.measure import Figures, resident_mib
from benchmarks.pipelines import ROOT, fresh_clone, run_dvc
from pixelproof.sources.cards import locate


def flipped_labels(data: Path) -> dict[str, Figures]:
    """Flip 5% of the training labels, and see what share of them is in the top 7.5% of the list."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as temporary:
        folder, flipped = Path(temporary), set()
        for file in sorted((data / "cats_dogs").rglob("*.jpg")):
            split, label = file.parts[-3:-1]
            if flip := split == "train" and rng.random() < 0.05:
                [label] = {other.name for other in file.parents[1].iterdir()} - {label}
            copy = folder / "cats_dogs" / split / label / file.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
            flipped |= {f"{split}/{label}/{file.name}"} if flip else set()

        arrays = dict(np.load(locate(str(ROOT / "datasets" / "fashion-mnist.yaml"))))
        flips = rng.random(len(arrays["y_train"])) < 0.05
        arrays["y_train"] = (arrays["y_train"] + flips * rng.integers(1, 10, len(flips))) % 10
        np.savez(folder / "fashion-mnist.npz", **arrays)
        flipped |= {f"x_train/{row}" for row in np.flatnonzero(flips)}
        return {
            "flips/cats_dogs": _found(folder / "cats_dogs", {}, flipped),
            "flips/fashion-mnist": _found(folder / "fashion-mnist.npz", {"train.effort": "quick"}, flipped),
        }


def _found(dataset: Path, settings: dict[str, str], flipped: set[str]) -> Figures:
    with fresh_clone(dataset, settings) as clone:
        run_dvc(clone, "repro")
        with (clone / "reports/tables/suspect_labels.csv").open() as file:
            ranked = [row["path"] in flipped for row in csv.DictReader(file)]
    return {"found": round(sum(ranked[: round(0.075 * len(ranked))]) / sum(ranked), 3)}


def search_memory(data: Path) -> dict[str, Figures]:
    with fresh_clone("datasets/digits.yaml", {"tune.trials": 200, "train.epochs": 1}) as clone:
        run_dvc(clone, "repro", "embed")
        process = psutil.Popen([sys.executable, "-m", "stages.tune"], cwd=clone, stdout=subprocess.PIPE, text=True)
        memory = [resident_mib(process) for line in process.stdout if line.startswith("Trial")]
    return {"search-memory": {"mib_at_20": memory[19], "mib_at_200": memory[199]}}
