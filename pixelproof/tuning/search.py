"""Search on the validation split, one trial at a time."""

import gc
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import optuna

from pixelproof.core.console import describe, say
from pixelproof.core.machine import this_process
from pixelproof.core.params import checked
from pixelproof.core.settings import Params, Range
from pixelproof.models.examples import Task
from pixelproof.models.fit import fit
from pixelproof.models.loop import Diverged, Epoch, Watch
from pixelproof.models.plan import make_plan
from pixelproof.tuning.space import search_space
from pixelproof.tuning.study import counted_trials, importances, open_study, summary

# A trial must make the validation labels this many nats likelier than the defaults do. Less is noise.
EVIDENCE = 2.0


def search(
    name: str, count: int, params: Params, task: Task, policy: Mapping[str, Any], on_trial: Callable[[dict], None]
) -> dict[str, Any]:
    """Bring the study up to `count` trials, and choose among its first `count`."""
    study, space = open_study(name), search_space(params, task.facts.kind)

    def objective(trial: optuna.Trial) -> float:
        trial.set_user_attr("process", this_process())
        # Seeded by the trial's number, the sampler repeats itself neither after a restart nor in another worker.
        study.sampler = optuna.samplers.TPESampler(n_startup_trials=6, multivariate=False, seed=trial.number)
        first = counted_trials(study)[0].number == trial.number
        values = {} if first else {setting: _suggest(trial, setting, bounds) for setting, bounds in space.items()}
        plan = make_plan(params, task, policy, checked(values, "tune.space")).replace({"model.fine_tune": False})
        trial.set_user_attr("values", {setting: _plain(plan.flat()[setting], setting) for setting in space} | values)
        return _loss(trial, task, plan)

    def report(trial: optuna.trial.FrozenTrial) -> None:
        result = summary(trial)
        outcome = result["state"] if result["loss"] is None else f"validation loss {result['loss']:.4f}"
        say(f"Trial {trial.number}: {describe(result['values'])}: {outcome}")
        on_trial(result)

    while len(counted_trials(study)) < count:
        study.optimize(objective, n_trials=1, catch=(Diverged,), callbacks=[lambda _, trial: report(trial)])
        if not task.embedded:
            gc.collect()
    while not all(trial.state.is_finished() for trial in counted_trials(study)[:count]):
        time.sleep(1)  # another worker has the last trials
    if len(trials := counted_trials(study)[:count]) < count:
        return search(name, count, params, task, policy, on_trial)  # and was killed

    results = [summary(trial) for trial in trials]
    handicap = EVIDENCE / len(task.validation)
    complete = [result for result in results if result["loss"] is not None]
    best = min(complete, key=lambda result: result["loss"] + handicap * (result is not results[0]), default=None)
    return {
        "study": name,
        "values": checked(best["values"], "tune.space") if best else {},
        "best": best and best["number"],
        "trials": results,
        "importance": importances(trials),
    }


def _suggest(trial: optuna.Trial, name: str, bounds: Range) -> Any:
    if bounds.choices:  # Optuna stores no lists, so those go by their text
        options = {str(choice) if isinstance(choice, list) else choice: choice for choice in bounds.choices}
        return options[trial.suggest_categorical(name, list(options))]
    low, high = checked({name: bounds.low}, "tune.space")[name], bounds.high
    if isinstance(low, float):
        return trial.suggest_float(name, low, float(high or 0), log=bounds.log)
    return trial.suggest_int(name, int(bounds.low or 0), int(high or 0), log=bounds.log)


def _plain(value: Any, name: str) -> Any:
    """The default filters by their first width, as a search gives them."""
    return value[0] if name == "filters" else value


def _loss(trial: optuna.Trial, task: Task, plan: Params) -> float:
    """Calibrated log loss, which ranks models more steadily than accuracy does on few images."""
    checks = {plan.train.epochs // 3: 1, 2 * plan.train.epochs // 3: 2}
    last: Epoch = {}

    def on_epoch(epoch: int, scores: Epoch) -> None:
        last.update(scores)
        if epoch + 1 in checks:
            trial.report(scores["val_loss"], checks[epoch + 1])
            if trial.should_prune():
                raise optuna.TrialPruned

    try:
        return fit(task, plan, Watch(on_epoch, show=True)).calibrated(task, plan.train.class_weights)[1]
    except Diverged:
        trial.set_user_attr("diverged", True)
        raise
    finally:
        with suppress(optuna.exceptions.UpdateFinishedTrialError):
            trial.set_user_attr("scores", last)
