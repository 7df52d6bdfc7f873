"""`pixelproof reproduce`."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from dvc.repo import Repo

from pixelproof.commands.runs import Runs
from pixelproof.core import paths
from pixelproof.core.arrays import map_arrays
from pixelproof.core.console import say
from pixelproof.core.errors import UserError
from pixelproof.core.files import read_json, read_yaml, set_dataset
from pixelproof.core.machine import dvc
from pixelproof.sources.listing import Listing

# The reproduction keeps its own record, and leaves the project's alone.
_OURS = ("DVC_ROOT", "MLFLOW_TRACKING_URI", "PIXELPROOF_OPTUNA_STORAGE")


def reproduce_run(reference: str) -> bool:
    """Everything runs again but the search, whose choice is part of what is restored."""
    runs, project = Runs(), Path.cwd()
    run = runs.find(reference)
    snapshot, original = (
        runs.artifact(run, f"{paths.EVALUATION.name}/{paths.SNAPSHOT.name}"),
        runs.held_out(run, "test"),
    )
    folder = Path(tempfile.mkdtemp(prefix=f"{project.name}-{run.info.run_name}-", dir=project.parent))
    with zipfile.ZipFile(snapshot) as archive:
        archive.extractall(folder)
    _share_dvc_cache(folder)
    say(f"Restored the code and params of {run.info.run_name} in {folder}")

    def run_stage(stage: str) -> bool:
        environment = {name: value for name, value in os.environ.items() if name not in _OURS}
        return subprocess.call([sys.executable, "-m", f"stages.{stage}"], cwd=folder, env=environment) == 0

    dataset = read_yaml(folder / paths.PARAMS)["dataset"]
    if read_yaml(folder / "data.dvc").get("outs") and Path(dataset).parts[0] == "data":
        _restore(folder, "data.dvc")
    elif not (folder / dataset).exists():
        set_dataset(folder / paths.PARAMS, (project / dataset).resolve().as_posix())
    stages = ["preprocess", "augment", "embed", "train", "evaluate"]
    if not run_stage("fetch") or Listing.load(folder / paths.LISTING).digest() != run.data.tags["data_hash"]:
        say(f"{dataset} is gone, or is no longer as it was. Using the run's decoded images from DVC instead.")
        if not _restore(folder, stages.pop(0)):
            raise UserError(
                f"Cannot reproduce {run.info.run_name}: {dataset} has changed or gone, and its decoded images are "
                "neither in DVC's cache nor in a remote. Put the images back as they were."
            )
    for stage in stages:
        if not run_stage(stage):
            raise UserError(f"Cannot reproduce {run.info.run_name}: its {stage} stage failed, as said above.")

    again, accuracy = map_arrays(folder / paths.SCORES), read_json(folder / paths.METRICS)["accuracy"]
    same_images = np.array_equal(np.sort(again["test_hash"]), np.sort(original.hash))
    if same_images:
        now, then = np.argsort(again["test_hash"]), np.argsort(original.hash)
        changed = int((again["test_predictions"][now] != original.results.predictions[then]).sum())
        if not changed:
            say(f"The result matches: accuracy {accuracy:.4f}, with the same prediction for every test image.")
            return True
    cause = f"{changed:,} predictions changed" if same_images else "the test split changed"
    say(
        f"The result differs: accuracy {accuracy:.4f} against {run.data.metrics['accuracy']:.4f}, and {cause}. "
        "Another processor, or other versions of the libraries, can do that."
    )
    return False


def _share_dvc_cache(folder: Path) -> None:
    with Repo() as project:
        shutil.copytree(Path(project.dvc_dir or ".dvc"), folder / ".dvc", ignore=shutil.ignore_patterns("cache", "tmp"))
        cache = project.cache.local_cache_dir
    dvc("config", "--local", "core.no_scm", "true", cwd=folder)
    dvc("config", "--local", "cache.dir", cache, cwd=folder)


def _restore(folder: Path, target: str) -> bool:
    return any(dvc(command, "--quiet", target, cwd=folder, quiet=True) for command in ("checkout", "pull"))
