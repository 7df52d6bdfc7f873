"""Fit one model, with its calibration and thresholds, and open its MLflow run."""

import os
import shutil

from pixelproof.core import paths, stage
from pixelproof.core.console import describe, say
from pixelproof.core.files import digest, read_json, write_json
from pixelproof.core.machine import choose_kernels
from pixelproof.core.settings import AUTO, Params
from pixelproof.data.dataset import Dataset
from pixelproof.models.examples import Task
from pixelproof.models.loop import Watch
from pixelproof.models.plan import make_plan
from pixelproof.models.train import train_model
from pixelproof.tracking.link import Link, origin_tags
from pixelproof.tracking.record import resolved_params, run_name


def main(params: Params) -> None:
    data, tuned = Dataset.load(), read_json(paths.TUNED)
    task = Task.load(data, params.augment.originals)
    choose_kernels(data.facts.kind)
    plan = make_plan(params, task, read_json(paths.POLICY), tuned["values"])
    name, resolved = (
        run_name(data.facts, params),
        resolved_params(data.facts, plan) | {"tune.trials": len(tuned["trials"])},
    )
    tags = origin_tags() | {"data_hash": data.facts.digest, "search": tuned.get("study", "none")}
    chosen = {key: value for key, value in resolved.items() if params.flat().get(key) == AUTO and value}
    say(f"Training {name}{f', with {describe(chosen)}' if chosen else ''}.")

    # Workers on several machines could not agree on which epoch to resume from.
    checkpoints = paths.project_cache() / "checkpoints" / digest(stage.inputs_digest("train"), plan.flat())
    with Link() as link:
        link.require_server()
        link.send("start", name, resolved, tags)
        watch = Watch(
            lambda *epoch: link.send("epoch", *epoch), None if "TF_CONFIG" in os.environ else checkpoints, True, True
        )
        outcome = vars(train_model(data, task, plan, watch, name))
        resolved |= outcome.pop("chosen")
        write_json(paths.TRAINING, {"name": name, "params": resolved, "tags": tags, "search": tuned, **outcome})
        link.send("trained")
    shutil.rmtree(checkpoints, ignore_errors=True)
    ran = {key: value for key, value in resolved.items() if key in ("train.device", "train.precision")}
    say(
        f"Saved {paths.MODEL}/{f' ({describe(ran)})' if ran else ''}."
        + " Evaluate will record its run." * (not link.recorded)
    )


if __name__ == "__main__":
    stage.run("train", main)
