"""Find recorded runs, by any name that a user knows them by."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from pixelproof.core import paths
from pixelproof.core.addresses import without_secrets
from pixelproof.core.arrays import map_arrays
from pixelproof.core.console import say
from pixelproof.core.errors import UserError, suggest
from pixelproof.core.files import atomic, read_json
from pixelproof.core.machine import git
from pixelproof.evaluation.comparison import HeldOut
from pixelproof.inference.classifier import DESCRIPTION
from pixelproof.tracking.record import outputs_key
from pixelproof.tracking.recorder import EVALUATION, TRAINING, Recorder
from pixelproof.tracking.store import Store, mlflow

CHAMPION = "champion"


class Runs:
    def __init__(self) -> None:
        if not paths.PIPELINE.exists() and not os.environ.get("MLFLOW_TRACKING_URI"):
            raise UserError(f"{Path.cwd()} is not a pixelproof project. Run this in the folder that has dvc.yaml.")
        self.store = Store()
        self.client = self.store.client
        # After `dvc pull`, the workspace holds a run that this store has never seen.
        files = (paths.EVALUATED, paths.TRAINING, paths.PAGE, paths.METRICS, paths.MODEL / DESCRIPTION)
        whole = all(file.exists() for file in files) and read_json(paths.EVALUATED)["outputs"] == outputs_key()
        self.workspace = Recorder(self.store).evaluated() if whole else None

    def find(self, reference: str) -> Any:
        if reference == "workspace" and self.workspace:
            return self.client.get_run(self.workspace)
        if reference == CHAMPION:
            if not (version := self.champion()):
                raise UserError("There is no champion yet. Make one with `pixelproof promote RUN`.")
            return self.client.get_run(version.run_id)
        runs = self.store.runs(f"tags.`{EVALUATION}` LIKE '%'")
        found = [run for run in runs if run.info.run_name == reference]
        found = found or [run for run in runs if len(reference) >= 6 and run.info.run_id.startswith(reference)]
        if len(found) > 1:
            raise UserError(f"{reference} fits {len(found)} runs. Give one's id: {found[0].info.run_id}, for example.")
        found = found or _of_revision(reference, runs)
        found = found or [run for run in runs if run.data.tags.get("dvc.experiment") == reference]
        if not found:
            names = [run.info.run_name for run in runs] + [run.data.tags.get("dvc.experiment", "") for run in runs]
            advice = (
                suggest(reference, filter(None, names)) if runs else "There are no runs yet: start with `dvc repro`."
            )
            raise UserError(f"No evaluated run is called {reference}. {advice}")
        return found[0]

    def champion(self) -> Any:
        try:
            return self.client.get_model_version_by_alias(self.store.name, CHAMPION)
        except mlflow.MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise UserError(f"MLflow's registry did not answer ({error.error_code}). Try again.") from None
            return None

    def artifact(self, run: Any, name: str) -> Path:
        return self._download(run, f"runs:/{run.info.run_id}/{name}", Path(name).name)

    def model_folder(self, run: Any) -> Path:
        return self._download(run, f"{run.data.tags['model_uri']}", "model") / "artifacts" / paths.MODEL.name

    def held_out(self, run: Any, split: str) -> HeldOut:
        arrays = map_arrays(self.artifact(run, f"{paths.EVALUATION.name}/{paths.SCORES.name}"))
        return HeldOut.from_arrays(arrays, split, run.info.start_time)

    def _download(self, run: Any, address: str, name: str) -> Path:
        target = paths.project_cache() / "runs" / run.info.run_id / name
        if not target.exists():
            try:
                with atomic(target) as draft:
                    inbox = draft.with_name("inbox")
                    Path(mlflow.artifacts.download_artifacts(address, dst_path=str(inbox))).rename(draft)
            except (mlflow.MlflowException, OSError):
                raise UserError(
                    f"MLflow no longer has {name} of {run.info.run_name}. Restore its artifacts, which are in mlruns/ "
                    "or on your team's server."
                ) from None
        return target


def _of_revision(name: str, runs: list[Any]) -> list[Any]:
    """A DVC experiment may have come from the run cache, so its dvc.lock says which training it holds."""
    experiments = git("for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/exps").splitlines()
    revision = next((ref for ref in experiments if ref.endswith(f"/{name}")), name)
    if not (lock := git("show", "--end-of-options", f"{revision}:./dvc.lock")):
        return []
    stage = YAML(typ="safe").load(lock)["stages"].get("evaluate", {"deps": []})
    keys = [dep["md5"] for dep in stage["deps"] if dep["path"] == paths.TRAINING.as_posix()]
    found = [run for run in runs if run.data.tags[TRAINING] in keys]
    if keys and not found:
        raise UserError(
            f"This MLflow store has no run for {name}. Check it out (`dvc exp apply` or `git checkout`, then "
            "`dvc pull`) and run this again: its run is then rebuilt."
        )
    settings = stage.get("params", {}).get(paths.PARAMS.name, {}).get("evaluate", {}).items()
    return sorted(found, key=lambda run: any(run.data.params.get(f"evaluate.{k}") != str(v) for k, v in settings))


def show_runs(port: int) -> None:
    store = Runs().store
    if store.address.startswith("http"):
        say(f"This project records to a server. Open {without_secrets(store.address)}")
        return
    say(f"Open http://127.0.0.1:{port}/#/experiments/{store.experiment}/runs  (Ctrl-C stops it)")
    command = [sys.executable, "-m", "mlflow", "ui", "--port", str(port), "--workers", "1"]
    lean = {"MLFLOW_BACKEND_STORE_URI": store.address, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with suppress(KeyboardInterrupt):
        sys.exit(subprocess.call([*command, "--uvicorn-opts", "--log-level warning"], env=os.environ | lean))
