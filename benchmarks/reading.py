"""Getting images in: many files, large files, and near copies."""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from benchmarks.measure import Figures, timed
from benchmarks.pipelines import fresh_clone, run_dvc
from pixelproof.data.duplicates import near_copies
from pixelproof.images.decode import ImageRule, decode

PLAIN_LOOP = """
import sys, pathlib, numpy
from PIL import Image
numpy.stack([Image.open(file).convert("RGB").resize((224, 224)) for file in pathlib.Path(sys.argv[1]).rglob("*.jpg")])
"""


def many_files(data: Path) -> dict[str, Figures]:
    with fresh_clone(data / "cifar10", {}) as clone:
        timings = [timed([sys.executable, "-m", f"stages.{stage}"], clone) for stage in ("fetch", "preprocess")]
    return {
        "many-files": {
            "seconds": round(sum(t.seconds for t in timings), 2),
            "peak_mib": max(t.peak_mib for t in timings),
        }
    }


def large_files(data: Path) -> dict[str, Figures]:
    """200 photographs enlarged to 12 megapixels, with noise so that they weigh what a phone's do."""
    noise = np.random.default_rng(0).integers(0, 16, (3000, 4000, 1), np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        for number, file in enumerate(sorted((data / "cats_dogs" / "test").rglob("*.jpg"))[::5]):
            Path(folder, file.parent.name).mkdir(exist_ok=True)
            large = np.asarray(
                Image.open(file).convert("RGB").point(lambda value: value * 0.93).resize((4000, 3000), 2)
            )
            Image.fromarray(large + noise).save(Path(folder, file.parent.name, f"{number}.jpg"), quality=92)
        with fresh_clone(folder, {}) as clone:
            run_dvc(clone, "repro", "fetch")
            ours = timed([sys.executable, "-m", "stages.preprocess"], clone)
        return {
            "large-files": ours.figures(),
            "pillow/large-files": timed([sys.executable, "-c", PLAIN_LOOP, folder]).figures(),
        }


def planted_copy(file: Path, rng: np.random.Generator) -> bytes:
    """Resized, brightened or darkened, and recompressed, all at once."""
    image, buffer = Image.open(file).convert("RGB"), io.BytesIO()
    scale = rng.uniform(0.75, 1.5) if image.width < 64 else rng.uniform(0.4, 1.2)
    image = image.resize((round(image.width * scale), round(image.height * scale)))
    ImageEnhance.Brightness(image).enhance(rng.uniform(0.9, 1.1)).save(
        buffer, "JPEG", quality=int(rng.integers(60, 96))
    )
    return buffer.getvalue()


def found_copies(folder: Path, side: int, count: int) -> Figures:
    """The share of planted copies that are found, and the share of the set's own images that join another."""
    files, rng = sorted(folder.rglob("*.jpg")), np.random.default_rng(0)
    chosen = rng.permutation(len(files))[:count]
    sources: list[Path | bytes] = [*files, *(planted_copy(files[row], rng) for row in chosen)]
    pairs = {
        *map(
            tuple, near_copies(np.stack([decode(source, ImageRule(side, side)).pixels for source in sources])).tolist()
        )
    }
    found = np.mean([(row, len(files) + at) in pairs for at, row in enumerate(chosen)])
    return {"found": float(found), "merged": len({second for _, second in pairs if second < len(files)}) / len(files)}


def copies(data: Path) -> dict[str, Figures]:
    sets = {"cifar10": 32, "cats_dogs": 224, "flowers": 224, "clothing": 224}
    return {f"copies/{name}": found_copies(data / name, side, 2000) for name, side in sets.items()}
