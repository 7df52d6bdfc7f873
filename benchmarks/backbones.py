"""Each backbone's validation accuracy and cost, and its agreement with timm and transformers."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import Figures
from benchmarks.pipelines import fresh_clone
from pixelproof.backbones.catalog import NAMED, find_backbone
from pixelproof.backbones.embed import Embedder
from pixelproof.core.arrays import map_arrays
from pixelproof.core.errors import UserError
from pixelproof.core.files import read_json
from pixelproof.images.decode import ImageRule, decode

SETS = ("scenes", "tiles", "ants")
REFERENCE = """
import sys, numpy, timm, torch, transformers
name, folder, path = sys.argv[1:]
pixels = numpy.load(path)
with torch.no_grad():
    if name.startswith("timm/"):
        model = timm.create_model(name, pretrained=True).eval()
        mean, deviation = (numpy.array(model.pretrained_cfg[key]) for key in ("mean", "std"))
        inputs = torch.tensor((pixels / 255 - mean) / deviation).float().permute(0, 3, 1, 2)
        features = model.forward_features(inputs).mean((2, 3))
    else:
        processor = transformers.AutoImageProcessor.from_pretrained(folder)
        inputs = processor(list(pixels), do_resize=False, return_tensors="pt")
        tokens = transformers.AutoModel.from_pretrained(folder)(**inputs).last_hidden_state
        features = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
numpy.save(path, features.numpy())
"""


def agreement(data: Path, python: str) -> dict[str, Figures]:
    """The largest difference in the last stage's features, as a share of the largest feature."""
    results = {}
    for name, (hub_id, _, side) in NAMED.items():
        try:
            backbone = find_backbone(name)
        except UserError:
            continue
        files = sorted((data / "dogs6").rglob("*.jpg"))[::70]
        pixels = np.stack([decode(file, ImageRule(side, side)).pixels for file in files])
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := Path(folder, "array.npy"), pixels)
            subprocess.run([python, "-c", REFERENCE, hub_id, backbone.folder, path], check=True, capture_output=True)
            theirs = np.load(path)
        model = Embedder(backbone, pixels.shape[1:]).model
        ours, start = model(pixels)[:, -theirs.shape[1] :], sum(os.times()[:2])
        model(np.tile(pixels, (5, 1, 1, 1)))
        cost = round(1000 * (sum(os.times()[:2]) - start) / (5 * len(pixels)), 1)
        results[f"agreement/{name}"] = {
            "gap": float(np.abs(ours - theirs).max() / np.abs(theirs).max()),
            "core_ms": cost,
        }
    return results


def validation(data: Path, name: str) -> dict[str, Figures]:
    """Up to train alone, so that no test image is scored."""
    backbone, _, fine_tune = name.partition("+")
    settings = {
        "model.backbone": backbone,
        "model.fine_tune": bool(fine_tune),
        "preprocess.test": 0.5,
        "preprocess.validation": 0.4,
    }
    figures, start = {}, sum(os.times()[2:4])
    for dataset in SETS:
        with fresh_clone(data / dataset, settings) as clone:
            subprocess.run(
                ["dvc", "repro", "--quiet", "train" if fine_tune else "tune"],
                cwd=clone,
                check=True,
                capture_output=True,
            )
            if fine_tune:
                split = map_arrays(clone / "prepared/split.npz")
                guesses = map_arrays(clone / "prepared/findings.npz")["validation"].argmax(1)
                accuracy = (guesses == split["label"][split["split"] == "validation"]).mean()
            else:
                tuned = read_json(clone / "prepared/tuned.json")
                accuracy = tuned["trials"][tuned["best"]]["scores"]["val_accuracy"]
            figures[dataset] = round(float(accuracy), 3)
    return {f"backbone/{name}": figures | {"core_seconds": round(sum(os.times()[2:4]) - start)}}
