"""Open the MLflow store: the project's own, or the one that MLFLOW_TRACKING_URI names."""

import logging
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from pixelproof.core import paths
from pixelproof.core.addresses import sqlite_address, without_secrets
from pixelproof.core.errors import UserError
from pixelproof.core.files import atomic
from pixelproof.core.machine import has_died

for _name, _value in {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # the default waits four minutes for a server that is down
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_RECORD_ENV_VARS_IN_MODEL_LOGGING": "false",
    "MLFLOW_UV_AUTO_DETECT": "false",
}.items():
    os.environ.setdefault(_name, _value)

import mlflow  # noqa: E402

for _name in ("mlflow", "alembic", "urllib3"):
    logging.getLogger(_name).setLevel(logging.ERROR)

_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


class Store:
    def __init__(self) -> None:
        server, database = os.environ.get("MLFLOW_TRACKING_URI"), paths.project() / "mlflow.db"
        self.name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "pixelproof")
        self.address = server or sqlite_address(database)
        artifacts = None if server else (paths.project() / "mlruns").as_uri()
        try:
            with FileLock(f"{database}.lock"):
                if artifacts:
                    _create(database)
                    _follow_move(database, artifacts)
                mlflow.set_tracking_uri(self.address)
                if not server:  # MLflow has just set this, and it must go on meaning that the user chose a server
                    os.environ.pop("MLFLOW_TRACKING_URI", None)
                self.client = mlflow.MlflowClient()
                self.experiment = self._experiment(artifacts)
        except Exception as error:  # from HTTP or SQL clients, whose messages may quote a password
            if server:
                raise UserError(
                    f"Could not reach MLflow at {without_secrets(server)} ({type(error).__name__}). Check that it is "
                    "up and that your credentials are set, or unset MLFLOW_TRACKING_URI to record in the project."
                ) from None
            raise UserError(f"Could not open {database}: {error}") from None
        for run in self.runs("attributes.status = 'RUNNING'"):
            if has_died(run.data.tags.get("process", "")):
                self.client.set_terminated(run.info.run_id, "KILLED")

    def _experiment(self, artifacts: str | None) -> str:
        if not (found := self.client.get_experiment_by_name(self.name)):
            try:
                return self.client.create_experiment(
                    self.name, artifacts, {"mlflow.experimentKind": "custom_model_development"}
                )
            except mlflow.MlflowException:  # a team mate's clone was quicker
                found = self.client.get_experiment_by_name(self.name)
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        return found.experiment_id

    def runs(self, condition: str = "") -> list[mlflow.entities.Run]:
        """Newest first."""
        return self.client.search_runs([self.experiment], condition, max_results=50_000)


def _create(database: Path) -> None:
    """MLflow builds its tables through years of migrations. A copy of an empty store takes no time."""
    if database.exists():
        return
    empty = paths.machine_cache() / "mlflow" / f"{mlflow.__version__}.db"
    if not empty.exists():
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        with atomic(empty) as draft:
            store = SqlAlchemyStore(sqlite_address(draft), "mlflow-artifacts:/")
            store.engine.dispose()
    with atomic(database) as draft:
        shutil.copyfile(empty, draft)


def _follow_move(database: Path, artifacts: str) -> None:
    """MLflow stores absolute paths, which a moved or renamed project leaves behind."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        query = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location LIKE 'file:%/mlruns'"
        for old in {location for (location,) in connection.execute(query)} - {artifacts}:
            for table, column in _LOCATIONS.items():
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                    {"old": old, "new": artifacts},
                )
