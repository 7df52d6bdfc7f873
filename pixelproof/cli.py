"""The `pixelproof` command. Each subcommand imports what it needs when it runs, so that the others start quickly."""

import sys
from pathlib import Path

import click

MODEL = click.option(
    "--model", "-m", help="champion, a run's name or id, or a model's folder.  [default: the project's]"
)
FORMATS = ["keras", "savedmodel", "onnx", "litert", "litert-quantised"]


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="pixelproof")
@click.pass_context
def main(context: click.Context) -> None:
    """Train with `dvc repro`. These commands do the rest."""
    from pixelproof.core.console import plain_errors

    context.with_resource(plain_errors())


@main.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--dataset", type=click.Path(path_type=Path), help="Your images: a folder, an archive, an .npz or a card."
)
def init(directory: Path, dataset: Path | None) -> None:
    """Start a project of your own, ready for `dvc repro`."""
    from pixelproof.commands.init import create_project

    create_project(directory, dataset)


@main.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@MODEL
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write a .csv or a .json file.")
@click.option("--top", default=3, type=click.IntRange(1), help="How many classes to list for each image.")
@click.option("--figure", type=click.Path(dir_okay=False, path_type=Path), help="Draw the first 24 in this .png.")
def predict(paths: tuple[Path, ...], model: str | None, output: Path | None, top: int, figure: Path | None) -> None:
    """Label images: files, folders or archives."""
    from pixelproof.commands.predict import predict_files

    predict_files(paths, model, output, top, figure)


@main.command()
@MODEL
@click.option("--host", default="127.0.0.1")
@click.option("--port", default=8000, type=click.IntRange(1, 65535))
@click.option("--max-megabytes", default=50, type=click.IntRange(1), help="The largest upload.")
def serve(model: str | None, host: str, port: int, max_megabytes: int) -> None:
    """Answer over HTTP, with a page to drop a photograph on."""
    from pixelproof.commands.serve import serve_model

    serve_model(model, host, port, max_megabytes)


@main.command()
@click.argument("formats", nargs=-1, type=click.Choice(FORMATS, case_sensitive=False), metavar="[FORMAT]...")
@MODEL
@click.option("--output", "-o", default="exports", type=click.Path(file_okay=False, path_type=Path))
def export(formats: tuple[str, ...], model: str | None, output: Path) -> None:
    """Export a model, and check each export against it.

    FORMAT is keras, savedmodel, onnx, litert or litert-quantised. The default is all that fit the model.
    """
    from pixelproof.commands.export import export_model

    sys.exit(not export_model(formats, model, output))


@main.command()
@click.option("--port", default=5000, type=click.IntRange(1, 65535))
def ui(port: int) -> None:
    """Open MLflow's UI on this project's runs."""
    from pixelproof.commands.runs import show_runs

    show_runs(port)


@main.command()
@click.argument("name", required=False)
@click.option("--dataset", type=click.Path(exists=True, path_type=Path), help="Another data set than the recipe's own.")
@click.option("--set-param", "-S", "overrides", multiple=True, metavar="NAME=VALUE", help="Change one of its settings.")
def recipe(name: str | None, dataset: Path | None, overrides: tuple[str, ...]) -> None:
    """Run a textbook recipe as a DVC experiment, or list them."""
    from pixelproof.commands.recipe import list_recipes, run_recipe

    run_recipe(name, dataset, overrides) if name else list_recipes()


@main.command()
@click.argument("first", metavar="RUN")
@click.argument("others", nargs=-1, required=True, metavar="RUN...")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
def compare(first: str, others: tuple[str, ...], markdown: bool) -> None:
    """Say whether later runs beat the first.

    RUN is an MLflow name or id, a DVC experiment's name, a git revision, champion, or workspace.
    """
    from pixelproof.commands.compare import compare_runs

    compare_runs([first, *others], markdown)


@main.command()
@click.argument("run", required=False)
@click.option("--margin", default=0.01, type=click.FloatRange(0, 1), help="How much worse on validation it may be.")
@click.option("--force", is_flag=True, help="Promote without comparing.")
@click.option("--back", is_flag=True, help="Go back to the champion before this one.")
@click.option("--to-version", type=int, help="Go back to this version of the registered model.")
def promote(run: str | None, margin: float, force: bool, back: bool, to_version: int | None) -> None:
    """Make a run's model the champion. Exits with 1 if it is worse."""
    if sum(map(bool, (run, back, to_version))) != 1:
        raise click.UsageError("Give one of RUN, --back and --to-version.")
    from pixelproof.commands.promote import promote_run, roll_back

    promote_run(run, margin, force) if run else roll_back(to_version)


@main.command()
@click.argument("run")
def reproduce(run: str) -> None:
    """Run a run again, beside the workspace, and say whether it matches."""
    from pixelproof.commands.reproduce import reproduce_run

    sys.exit(not reproduce_run(run))
