"""`pixelproof recipe`."""

import json
import secrets
import shutil
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from tabulate import tabulate

from pixelproof.core import paths
from pixelproof.core.console import say
from pixelproof.core.errors import UserError, suggest
from pixelproof.core.files import read_json, read_yaml
from pixelproof.core.machine import dvc
from pixelproof.core.params import checked, load_params, parse
from pixelproof.core.settings import Params, Section, setting

_REPORTS = (
    paths.DATA_FIGURES,
    paths.IMAGES,
    paths.AUGMENT_PREVIEW,
    paths.FIGURES,
    paths.TABLES,
    paths.PREDICTIONS,
    paths.PAGE,
    paths.METRICS,
)


class Recipe(Section):
    about: str = setting("", "a sentence")
    published: dict[str, float] = setting({}, "a mapping from the names in metrics.json to numbers")
    params: dict[str, Any] = setting({}, "a mapping from dotted settings to values")


def recipes() -> dict[str, Recipe]:
    return {file.stem: parse(Recipe, read_yaml(file), str(file)) for file in sorted(paths.RECIPES.glob("*.yaml"))}


def list_recipes() -> None:
    if not recipes():
        raise UserError(f"There is no {paths.RECIPES}/ in {Path.cwd()}. Run this in a pixelproof project's folder.")
    say(tabulate([(name, recipe.about) for name, recipe in recipes().items()], tablefmt="plain"))


def run_recipe(name: str, dataset: Path | None, overrides: tuple[str, ...]) -> None:
    """The experiment runs in a copy, so the user's own model stays where it is."""
    current = load_params().flat()
    if not (recipe := recipes().get(name)):
        raise UserError(f"There is no recipe {name}. {suggest(name, recipes())}")
    values = Params().flat() | recipe.params | dict(map(_override, overrides))
    values = checked(values | ({"dataset": dataset.as_posix()} if dataset else {}), f"recipe {name}")
    if not values["dataset"].startswith("datasets/"):
        values["dataset"] = Path(values["dataset"]).resolve().as_posix()  # the copy lacks whatever git ignores
    changes = {key: value for key, value in values.items() if value != current[key] and key != "tune.space"}
    options = [f"--set-param={key}={json.dumps(value, ensure_ascii=False)}" for key, value in changes.items()]
    experiment, before = f"{name}-{secrets.token_hex(2)}", paths.PARAMS.read_bytes()
    try:
        ran = dvc("exp", "run", "--temp", "--name", experiment, *options)
    finally:
        paths.PARAMS.write_bytes(before)  # DVC passes the file through git, which may change its line ends
    if not ran:
        raise UserError(f"The recipe {name} failed, as said above. params.yaml is as it was.")
    _bring_reports(experiment)
    metrics = read_json(paths.METRICS)
    rows = [
        (key, recipe.published.get(key), metrics.get(key)) for key in dict.fromkeys([*recipe.published, "accuracy"])
    ]
    say("\n" + tabulate(rows, (name, "published", "here"), floatfmt=".4f"))
    say(
        f"\nIts report is {paths.PAGE.as_posix()}, and its model is `--model {experiment}`. "
        "Your own model is untouched, and `dvc repro` brings its report back."
    )


def _override(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    try:
        if equals:
            return name.strip(), YAML(typ="safe", pure=True).load(value)
    except YAMLError:
        pass
    raise UserError(f"-S {text} is not NAME=VALUE, as in -S train.epochs=3.")


def _bring_reports(experiment: str) -> None:
    from dvc.api import DVCFileSystem

    files = DVCFileSystem(".", rev=experiment)
    paths.REPORTS.mkdir(exist_ok=True)
    for path in _REPORTS:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        files.get(path.as_posix(), str(path), recursive=True)
