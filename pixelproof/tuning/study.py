"""An Optuna study that survives a kill and may be shared by several workers."""

import os
import time
import warnings
from datetime import datetime, timedelta
from typing import Any

import optuna
from filelock import FileLock
from optuna.trial import FrozenTrial, TrialState

from pixelproof.core import paths
from pixelproof.core.addresses import sqlite_address, without_secrets
from pixelproof.core.errors import UserError
from pixelproof.core.machine import has_died

STORAGE = "PIXELPROOF_OPTUNA_STORAGE"

optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)


def open_study(name: str) -> optuna.Study:
    file = paths.project() / "optuna.db"
    address = os.environ.get(STORAGE) or sqlite_address(file)
    pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
    for pause in (1, 2, 0):  # two workers may meet while they create the tables
        try:
            with FileLock(f"{file}.lock"):
                storage = optuna.storages.RDBStorage(address, heartbeat_interval=30, grace_period=180)
                return optuna.create_study(storage=storage, pruner=pruner, study_name=name, load_if_exists=True)
        except Exception as error:  # from SQLAlchemy or a driver, whose messages may quote the password
            cause = type(error).__name__
            time.sleep(pause)
    if STORAGE not in os.environ:
        raise UserError(f"Could not open {file} ({cause}). Free some disk space, or move a damaged file away.")
    raise UserError(
        f"Could not open the study at {without_secrets(address)} ({cause}). "
        f"Check that the server is up, that {STORAGE} is right, and that pixelproof's `team` extra is installed."
    )


def counted_trials(study: optuna.Study) -> list[FrozenTrial]:
    """The trials that ended or are under way. One whose process was killed does not count, and so is made up for."""
    optuna.storages.fail_stale_trials(study)
    trials = []
    for trial in study.get_trials(deepcopy=False):
        if trial.state == TrialState.RUNNING and _is_abandoned(trial):
            study.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)
        elif trial.state != TrialState.FAIL or trial.user_attrs.get("diverged"):
            trials.append(trial)
    return trials


def _is_abandoned(trial: FrozenTrial) -> bool:
    if process := trial.user_attrs.get("process"):
        return has_died(process)
    # Killed before it could sign, or send a heartbeat.
    return datetime.now() - (trial.datetime_start or datetime.min) > timedelta(seconds=20)


def summary(trial: FrozenTrial) -> dict[str, Any]:
    state = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned"}.get(trial.state, "diverged")
    loss = trial.value if state == "complete" else None
    return {"number": trial.number, "state": state, "loss": loss} | {
        key: trial.user_attrs.get(key, {}) for key in ("values", "scores")
    }


def importances(trials: list[FrozenTrial]) -> dict[str, float]:
    """A trial that was stopped early counts as worse than any that ran to its end."""
    searched = [(trial, summary(trial)["loss"]) for trial in trials if trial.params]
    losses = [loss for _, loss in searched if loss is not None]
    if len(searched) < 4 or not losses:
        return {}
    study = optuna.create_study()
    for trial, loss in searched:
        value = max(losses) + 1 + trial.number if loss is None else loss
        study.add_trial(optuna.create_trial(params=trial.params, distributions=trial.distributions, value=value))
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.34)
        return optuna.importance.get_param_importances(study, evaluator=evaluator)
