"""Ten times the images, and twenty experiments: the time, memory and disk that they take."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import Figures
from benchmarks.pipelines import fresh_clone, run_dvc
from pixelproof.core.arrays import Stream, save_arrays, spans
from pixelproof.core.files import files_under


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
            with fresh_clone(
                folder, {"model.backbone": "mobilenetv3", "preprocess.size": 128, "tune.trials": 0}
            ) as clone:
                results[f"{count}-photographs"] = run_dvc(clone, "repro")
    return results


def experiments(data: Path) -> dict[str, Figures]:
    """What twenty experiments add to each store, in MiB, beside the size of their models and reports."""

    def mib(*folders: Path) -> float:
        return round(sum(file.stat().st_size for folder in folders for file in files_under(folder)) / 2**20, 2)

    with fresh_clone(data / "dogs6", {}) as clone, tempfile.TemporaryDirectory() as remote:
        stores = {"cache": clone / ".dvc" / "cache", "mlruns": clone / "mlruns", "push": Path(remote)}
        run_dvc(clone, "remote", "add", "--local", "--default", "store", remote)
        run_dvc(clone, "repro")
        run_dvc(clone, "push")
        before, own = {name: mib(folder) for name, folder in stores.items()}, 0.0
        for number in range(1, 21):
            run_dvc(clone, "exp", "run", "-S", f"lr={number}e-4")
            run_dvc(clone, "push")
            own += mib(clone / "model", clone / "reports")
        grown = {name: mib(folder) - before[name] for name, folder in stores.items()}
        sizes = grown | {"models_and_reports": own, "prepared": mib(clone / "prepared")}
        return {"experiments": {name: round(size, 1) for name, size in sizes.items()}}
