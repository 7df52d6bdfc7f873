"""What there is to search, and for how long."""

from collections.abc import Mapping
from typing import Any

from pixelproof.core.kinds import unused_by
from pixelproof.core.settings import AUTO, Params, Range
from pixelproof.models.examples import Task
from pixelproof.models.plan import affordable_trials, alters_batches, make_plan


def search_space(params: Params, kind: str) -> dict[str, Range]:
    """The ranges of the settings that are `auto`, and that this kind of model has a use for."""
    values, frozen = params.flat(), params.replace({"model.fine_tune": False})
    return {
        name: bounds
        for name, bounds in params.tune.space.items()
        if values[name] == AUTO
        and name not in unused_by(kind)
        and (not name.startswith("augment.") or alters_batches(frozen, kind))
    }


def trial_count(params: Params, task: Task, policy: Mapping[str, Any]) -> int:
    plan = make_plan(params, task, policy, {})
    if not search_space(params, task.facts.kind):
        return 0
    return affordable_trials(plan, task) if params.tune.trials == AUTO else params.tune.trials
