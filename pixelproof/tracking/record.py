"""What a run's record holds. It is saved beside the model, so that any store can rebuild the run."""

import hashlib
import secrets
import zipfile
from pathlib import Path
from typing import Any

from pixelproof.core import paths
from pixelproof.core.files import atomic, digest, files_under, read_json
from pixelproof.core.kinds import unused_by
from pixelproof.core.settings import AUTO, KNOBS, Params
from pixelproof.data.dataset import Facts

_PIPELINE = ("dvc.yaml", "dvc.lock", "params.yaml", "data.dvc", ".dvcignore", ".gitignore", "custom_model.py", "stages")


def run_name(facts: Facts, params: Params) -> str:
    """Such as `digits-cnn-lr0.001-3fa2c1`: the data, the model, the knobs that the user set, and a unique ending."""
    knobs = {name: getattr(params, name) for name in KNOBS if getattr(params, name) != AUTO}
    shown = [name + ("x".join(map(str, value)) if name == "filters" else f"{value:g}") for name, value in knobs.items()]
    return "-".join([Path(facts.dataset).stem, facts.kind, *shown, secrets.token_hex(3)])


def resolved_params(facts: Facts, plan: Params) -> dict[str, Any]:
    """The values that were used, without the word `auto`, and without what this kind of model ignores."""
    used = {name: value for name, value in plan.flat().items() if name not in unused_by(facts.kind) and value != AUTO}
    return {"dataset": facts.dataset, **facts.settings, **used}


def training_key() -> str:
    """The hash by which dvc.lock knows this training, so that a DVC experiment leads to its run."""
    return hashlib.md5(paths.TRAINING.read_bytes(), usedforsecurity=False).hexdigest()


def outputs_key() -> str:
    """Tells whether the training and the scores in the workspace still belong together."""
    return digest(training_key(), read_json(paths.METRICS))


def save_snapshot(dataset: str) -> None:
    """The code and params as they are now, committed or not. No configuration, since that may hold credentials."""
    names = [
        *_PIPELINE,
        str(paths.TUNED),
        *([dataset] if dataset.startswith("datasets/") and dataset.endswith(".yaml") else []),
    ]
    files = {file.as_posix(): file for name in names for file in files_under(Path(name))}
    for file in files_under(paths.LIBRARY):
        if "pipeline" not in file.relative_to(paths.LIBRARY).parts:
            files[file.relative_to(paths.LIBRARY.parent).as_posix()] = file
    with atomic(paths.SNAPSHOT) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, file in files.items():
            archive.writestr(zipfile.ZipInfo(name), file.read_bytes(), zipfile.ZIP_DEFLATED)
