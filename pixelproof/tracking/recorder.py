"""Write runs to MLflow. A stage drives this from another process: see `link.py`."""

import json
import os
import shutil
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pixelproof.core import paths
from pixelproof.core.console import warn
from pixelproof.core.errors import UserError
from pixelproof.core.files import read_json
from pixelproof.core.machine import this_process
from pixelproof.inference.classifier import ESTIMATOR
from pixelproof.tracking.record import training_key
from pixelproof.tracking.store import Store, mlflow

# A run gets each of these tags last, when all that it stands for has been logged.
TRAINING, EVALUATION = "pixelproof.training", "pixelproof.evaluation"


class Recorder:
    def __init__(self, store: Store) -> None:
        self.store, self.client = store, store.client
        self.open: str | None = None

    def start(self, name: str, params: Mapping[str, Any], tags: Mapping[str, str]) -> None:
        self.open = self._create(name, params, tags)

    def epoch(self, number: int, scores: Mapping[str, float]) -> None:
        self._log(self.open, epochs=[(number + 1, scores)])

    def end(self, status: str) -> None:
        if self.open:
            self.client.set_terminated(self.open, status)
        self.open = None

    def start_search(self, study: str, params: Mapping[str, Any], tags: Mapping[str, str]) -> None:
        """A study that goes on keeps its run."""
        tags = {**tags, "study": study}
        known = self.store.runs(f"tags.study = '{study}'")
        self.open = known[-1].info.run_id if known else self._create(study, params, tags)

    def trials(self, trials: list[dict[str, Any]]) -> None:
        """Log those that are not there yet, each as a nested run."""
        parent = {"mlflow.parentRunId": str(self.open)}
        condition = f"tags.`mlflow.parentRunId` = '{self.open}'"
        if len(trials) == 1:
            condition += f" and tags.trial = '{trials[0]['number']}'"
        known = {
            run.data.tags["trial"] for run in self.store.runs(condition) if run.info.status in ("FINISHED", "FAILED")
        }
        for trial in trials:
            if str(trial["number"]) not in known:
                tags = parent | {"trial": str(trial["number"]), "outcome": trial["state"]}
                run = self._create(f"trial-{trial['number']}", trial["values"], tags)
                self._log(run, epochs=[(0, trial["scores"] | {"objective": trial["loss"]})])
                self.client.set_terminated(run, "FAILED" if trial["state"] == "diverged" else "FINISHED")

    def trained(self) -> None:
        """Complete the open run from what train has written."""
        record = read_json(paths.TRAINING)
        self._log(self.open, record["params"], [(0, {"training_accuracy": record["training_accuracy"]})])
        self.client.log_text(self.open, record["summary"], "summary.txt")
        model = _log_model(str(self.open))
        self._log(self.open, tags={"model_uri": model, TRAINING: training_key()})

    def evaluated(self) -> str:
        """Add the evaluation to train's run, which is rebuilt if this store lacks it. Nothing is overwritten."""
        evaluation = read_json(paths.EVALUATED)
        runs = self.store.runs(f"tags.`{TRAINING}` = '{training_key()}'")
        by_evaluation = {run.data.tags.get(EVALUATION): run.info.run_id for run in runs}
        if evaluation["key"] in by_evaluation:
            return by_evaluation[evaluation["key"]]
        self.open = by_evaluation.get(None)
        if not self.open:
            record = read_json(paths.TRAINING)
            name, tags = (f"{record['name']}-{len(runs) + 1}", evaluation["tags"]) if runs else (record["name"], {})
            self.start(name, {}, record["tags"] | tags)
            self._log(self.open, epochs=enumerate(record["history"], 1))
            self.trained()
        run = str(self.open)
        self._log(run, evaluation["params"], [(0, read_json(paths.METRICS))])
        for folder in (paths.FIGURES, paths.TABLES, paths.EVALUATION):
            self.client.log_artifacts(run, str(folder), folder.name)
        for file in (paths.PAGE, paths.METRICS, paths.PREDICTIONS):
            self.client.log_artifact(run, str(file))
        self._log(run, tags={EVALUATION: evaluation["key"]})
        self.end("FINISHED")
        return run

    def _create(self, name: str, params: Mapping[str, Any], tags: Mapping[str, str]) -> str:
        run = self.client.create_run(self.store.experiment, tags={**tags, "process": this_process()}, run_name=name)
        self._log(run.info.run_id, params)
        return run.info.run_id

    def _log(
        self,
        run: str | None,
        params: Mapping[str, Any] | None = None,
        epochs: Iterable[tuple[int, Mapping[str, float | None]]] = (),
        tags: Mapping[str, str] | None = None,
    ) -> None:
        entities, now = mlflow.entities, int(time.time() * 1000)
        self.client.log_batch(
            run,
            [
                entities.Metric(key, value, now, step)
                for step, scores in epochs
                for key, value in scores.items()
                if value is not None
            ],
            [entities.Param(key, str(value)) for key, value in (params or {}).items()],
            [entities.RunTag(key, value) for key, value in (tags or {}).items()],
        )


def _log_model(run: str) -> str:
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, Schema

    answers = [ColSpec("string", "prediction"), ColSpec("double", "confidence"), ColSpec("boolean", "unsure")]
    runtime = ["scikit-learn", "skops"] if (paths.MODEL / ESTIMATOR).exists() else ["ai-edge-litert"]
    needs = ["mlflow", "numpy", "pillow", "pillow-heif", "platformdirs", "psutil", "ruamel.yaml", "tqdm", *runtime]
    # MLflow would warn that it has no example to infer from, though the signature is given.
    with tempfile.TemporaryDirectory() as folder, mlflow.start_run(run), warnings.catch_warnings(record=True):
        code = Path(folder, "pixelproof")  # only what prediction imports
        for part in ("core", "images", "inference"):
            shutil.copytree(paths.LIBRARY / part, code / part, ignore=shutil.ignore_patterns("__pycache__"))
        (code / "__init__.py").touch()
        return mlflow.pyfunc.log_model(
            name="model",
            python_model=str(paths.LIBRARY / "tracking" / "pyfunc.py"),
            artifacts={"model": str(paths.MODEL)},
            code_paths=[str(code)],
            signature=ModelSignature(Schema([ColSpec("binary")]), Schema(answers)),
            pip_requirements=[f"{name}=={version(name)}" for name in needs],
        ).model_uri


def serve() -> int:
    """Carry out the calls that arrive as lines of JSON. If they stop short, the stage was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the stage decides what Ctrl-C means
    try:
        recorder = Recorder(Store())
        print("ready", flush=True)
        for line in sys.stdin:
            method, *arguments = json.loads(line)
            getattr(recorder, method)(*arguments)
        recorder.end("KILLED")
    except UserError as error:
        warn(str(error))
        return 1
    except Exception as error:  # whatever became of the store, the stage's own work goes on
        # Only a server's errors may quote a password.
        cause = type(error).__name__ if "MLFLOW_TRACKING_URI" in os.environ else str(error).partition("\n")[0]
        warn(f"Recording in MLflow failed: {cause}")
        return 1
    return 0
