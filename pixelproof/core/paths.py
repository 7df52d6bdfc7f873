"""Where things are. Stage outputs are relative to the workspace, in which DVC runs each stage."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
CUSTOM_MODEL = Path("custom_model.py")
RECIPES = Path("recipes")

LISTING = Path("prepared/listing.json")
PIXELS = Path("prepared/pixels.npz")
SPLIT = Path("prepared/split.npz")
FACTS = Path("prepared/facts.json")
COPIES = Path("prepared/copies.npz")
POLICY = Path("prepared/policy.json")
EMBEDDINGS = Path("prepared/embeddings.npz")
TUNED = Path("prepared/tuned.json")
TRAINING = Path("prepared/training.json")
FINDINGS = Path("prepared/findings.npz")
EVALUATION = Path("prepared/evaluation")
SCORES = EVALUATION / "scores.npz"
SNAPSHOT = EVALUATION / "source.zip"
EVALUATED = EVALUATION / "evaluated.json"
MODEL = Path("model")

REPORTS = Path("reports")
IMAGES = REPORTS / "images.csv"
DATA_FIGURES = REPORTS / "data"
AUGMENT_PREVIEW = REPORTS / "augment.png"
METRICS = REPORTS / "metrics.json"
PREDICTIONS = REPORTS / "predictions.csv"
TABLES = REPORTS / "tables"
FIGURES = REPORTS / "figures"
PAGE = REPORTS / "report.html"

LIBRARY = Path(__file__).parents[1]


def project() -> Path:
    """The real project, also when a queued experiment runs in a copy of it."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def project_cache() -> Path:
    """Decoded images, embeddings and checkpoints. Safe to delete."""
    return project() / ".cache"


def machine_cache() -> Path:
    """Downloads, unpacked archives and converted backbones. Safe to delete."""
    return Path(os.environ.get("PIXELPROOF_CACHE") or user_cache_path("pixelproof"))
