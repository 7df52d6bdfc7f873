"""Ten times the images: the time that they take, and the memory."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import Figures
from benchmarks.pipelines import fresh_clone, run_dvc
from pixelproof.core.arrays import Stream, save_arrays, spans


def small_images(data: Path) -> dict[str, Figures]:
    """Mosaics of quarters from four CIFAR-10 images of one class, so that no two are copies."""
    with np.load(data / "cifar10.npz") as arrays:
        by_class = np.stack([arrays["x_train"][arrays["y_train"] == label] for label in range(10)])
    rng, results = np.random.default_rng(0), {}

    def mosaics(labels: np.ndarray) -> Iterator[np.ndarray]:
        for some in (labels[span] for span in spans(len(labels), 5000)):
            a, b, c, d = (by_class[some, rng.integers(5000, size=len(some)), ::2, ::2] for _ in range(4))
            yield np.concatenate([np.concatenate([a, b], 2), np.concatenate([c, d], 2)], 1)

    for count in (50_000, 500_000):
        with tempfile.TemporaryDirectory() as folder:
            file, labels = Path(folder, "mosaics.npz"), np.arange(count) % 10
            save_arrays(file, x_train=Stream((count, 32, 32, 3), np.uint8, mosaics(labels)), y_train=labels)
            with fresh_clone(file, {"train.epochs": 1, "filters": 8, "tune.trials": 0}) as clone:
                results[f"{count}-small"] = run_dvc(clone, "repro")
    return results


def photographs(data: Path) -> dict[str, Figures]:
    """Mosaics of four photographs of one class, as JPEG files."""
    by_class = {
        folder.name: [Image.open(file).convert("RGB").resize((160, 120)) for file in sorted(folder.iterdir())]
        for folder in (data / "cats_dogs" / "train").iterdir()
    }
    rng, results = np.random.default_rng(0), {}
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            for label, images in by_class.items():
                Path(folder, label).mkdir()
                for number in range(count // len(by_class)):
                    a, b, c, d = (np.asarray(images[at]) for at in rng.integers(len(images), size=4))
                    mosaic = Image.fromarray(np.vstack([np.hstack([a, b]), np.hstack([c, d])]))
                    mosaic.save(Path(folder, label, f"{number}.jpg"))
            with fresh_clone(folder, {}) as clone:
                results[f"{count}-photographs"] = run_dvc(clone, "repro")
    return results
