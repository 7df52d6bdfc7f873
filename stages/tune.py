"""Search for good settings on the validation split."""

from pathlib import Path

from pixelproof.core import paths, stage
from pixelproof.core.console import describe, say
from pixelproof.core.files import digest, read_json, write_json
from pixelproof.core.machine import choose_kernels
from pixelproof.core.settings import AUTO, KNOBS, Params
from pixelproof.data.dataset import Dataset
from pixelproof.models.examples import Task
from pixelproof.tracking.link import Link, origin_tags
from pixelproof.tuning.space import trial_count

# Changing these goes on with the same study.
BESIDE_THE_SEARCH = (
    "tune.trials", "model.fine_tune", "train.folds", "train.sure_accuracy",
    "train.wanted_precision", "train.wanted_recall"
)  # fmt: skip


def main(params: Params) -> None:
    # The search never sees the user's own knobs or seed, so that setting one changes one thing.
    params = params.replace(dict.fromkeys(KNOBS, AUTO) | {"seed": 0})
    task, policy = Task.load(Dataset.load(), params.augment.originals), read_json(paths.POLICY)
    choose_kernels(task.facts.kind)
    count = trial_count(params, task, policy)
    if not count:
        write_json(paths.TUNED, {"values": {}, "trials": []})
        say("No search: the defaults apply." + " Set tune.trials to pay for one." * (params.tune.trials == AUTO))
        return
    settings = {name: value for name, value in params.flat().items() if name not in BESIDE_THE_SEARCH}
    study = f"search-{digest(stage.inputs_digest('tune'), settings)[:12]}"
    with Link() as link:
        link.require_server()
        link.send("start_search", study, {"dataset": Path(task.facts.dataset).name}, origin_tags())
        from pixelproof.tuning.search import search

        say(f"Searching with {count} trials.")
        tuned = search(study, count, params, task, policy, lambda trial: link.send("trials", [trial]))
        link.send("trials", tuned["trials"])  # any that ended just before a kill, or went to another store
    write_json(paths.TUNED, tuned)
    if not tuned["values"]:
        say("No trial ran to its end.")
    elif tuned["best"] == tuned["trials"][0]["number"]:
        say("Kept the defaults: no trial beat them by more than chance could.")
    else:
        say(f"Chose trial {tuned['best']}: {describe(tuned['values'])}.")


if __name__ == "__main__":
    stage.run("tune", main)
