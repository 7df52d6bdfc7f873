"""Each backbone's validation accuracy and cost, and its agreement with timm and transformers."""

import subprocess
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from statistics import mean

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from benchmarks.measure import Figures
from benchmarks.pipelines import fresh_clone, run_dvc
from pixelproof.backbones.catalog import NAMED, find_backbone
from pixelproof.backbones.embed import Embedder
from pixelproof.core import paths
from pixelproof.core.errors import UserError
from pixelproof.core.files import read_json
from pixelproof.core.params import load_params
from pixelproof.data.dataset import Dataset
from pixelproof.images.decode import ImageRule, decode
from pixelproof.models.examples import Task
from pixelproof.models.folds import cross_validate, make_folds
from pixelproof.models.plan import make_plan
from stages import embed

SETS = ("waste-sample", "grocery-sample", "tiles-sample")
REFERENCE = """
import sys, numpy, timm, torch, transformers
name, folder, path = sys.argv[1:]
pixels = numpy.load(path)
with torch.no_grad():
    if name.startswith("timm/"):
        model = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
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
            subprocess.run([python, "-c", REFERENCE, hub_id, backbone.folder, path], check=True)
            theirs = np.load(path)
        ours = Embedder(backbone, pixels.shape[1:]).model(pixels)[:, -theirs.shape[1] :]
        results[f"agreement/{name}"] = {"gap": float(np.abs(ours - theirs).max() / np.abs(theirs).max())}
    return results


def validation(data: Path, name: str) -> dict[str, Figures]:
    """Balanced accuracy out of fold, over the training and validation images. No test image is scored."""
    backbone, _, fine_tune = name.partition("+")
    settings = {"model.backbone": backbone, "model.fine_tune": bool(fine_tune), "train.folds": 3}
    figures, seconds = {}, 0.0
    for dataset in SETS:
        with fresh_clone(data / dataset, settings) as clone, chdir(clone):
            run_dvc(clone, "repro", "augment")
            params, prepared = load_params(), Dataset.load()
            Embedder(find_backbone(backbone), prepared.pixels.shape[1:])  # converting is done once for a machine
            start = time.perf_counter()
            embed.main(params)
            task, rows = Task.load(prepared, True), prepared.rows("train", "validation")
            plan = make_plan(params, task, read_json(paths.POLICY), {})
            guesses = cross_validate(prepared, task, plan, make_folds(prepared, plan))[rows].argmax(1)
            seconds += time.perf_counter() - start
            figures[dataset] = round(balanced_accuracy_score(prepared.label[rows], guesses), 4)
    return {f"backbone/{name}": figures | {"mean": round(mean(figures.values()), 4), "seconds": round(seconds, 1)}}
