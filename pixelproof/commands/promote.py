"""`pixelproof promote`."""

from typing import Any

from pixelproof.commands.runs import CHAMPION, Runs
from pixelproof.core.console import say
from pixelproof.core.errors import UserError
from pixelproof.evaluation.comparison import in_common
from pixelproof.tracking.store import mlflow


def promote_run(reference: str, margin: float, force: bool) -> None:
    """The choice is made on validation images, so that the test split stays a fair measure of the winner."""
    runs = Runs()
    run, champion, name = runs.find(reference), runs.champion(), runs.store.name
    if champion and champion.run_id == run.info.run_id:
        say(f"{run.info.run_name} is already the champion.")
        return
    if champion and not force:
        try:
            comparison = in_common(
                [runs.held_out(one, "validation") for one in (runs.find(CHAMPION), run)], "validation"
            )
        except UserError as error:
            raise UserError(f"Not promoted. {error} Or promote it unseen, with --force.") from None
        lead = comparison.gain(1).sum()
        say(
            f"On {len(comparison.path):,} validation images that neither was trained on, {run.info.run_name} is "
            f"{100 * lead:+.1f} points of {comparison.metric.replace('_', ' ')} from the champion."
        )
        if lead < -margin - 1e-9:
            raise UserError(f"Not promoted: that is worse by more than the margin, {100 * margin:g} points.")
    if not any(model.name == name for model in runs.client.search_registered_models()):
        runs.client.create_registered_model(name)
    source, tags = run.data.tags["model_uri"], {"replaced": champion.version} if champion else {}
    version = runs.client.create_model_version(name, source, run.info.run_id, tags, model_id=source.rpartition("/")[2])
    _crown(runs, version)


def roll_back(number: int | None) -> None:
    runs = Runs()
    champion = runs.champion()
    if not (wanted := number or (champion and champion.tags.get("replaced"))):
        raise UserError("There is no earlier champion to go back to.")
    try:
        version = runs.client.get_model_version(runs.store.name, str(wanted))
    except mlflow.MlflowException:
        raise UserError(f"The registry has no version {wanted}. `pixelproof ui` lists those that it has.") from None
    _crown(runs, version)


def _crown(runs: Runs, version: Any) -> None:
    runs.client.set_registered_model_alias(runs.store.name, CHAMPION, version.version)
    name = runs.client.get_run(version.run_id).info.run_name
    say(f"{name} is the champion: version {version.version}, at models:/{runs.store.name}@{CHAMPION}.")
