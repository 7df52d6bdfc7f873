"""Keep a user's images out of git."""

from pathlib import Path

from pixelproof.core.errors import UserError
from pixelproof.core.machine import git
from pixelproof.core.settings import Params
from pixelproof.sources.cards import read_card


def refuse_committable(dataset: str) -> None:
    """`dvc exp run` adds to git each dependency in the project that git does not ignore."""
    path, project = Path(dataset).resolve(), Path.cwd().resolve()
    if project.is_relative_to(path):
        raise UserError(f"params.yaml: dataset is {dataset}, which holds the project itself. Name the images' folder.")
    if not path.is_relative_to(project) or not path.exists() or read_card(dataset) or not git("rev-parse", "--git-dir"):
        return
    inside = path.relative_to(project).as_posix()
    if not git("check-ignore", "--no-index", "--", inside):  # DVC has git ignore whatever it tracks
        raise UserError(
            f"{dataset} is inside the project, where `dvc exp run` would commit it to git. "
            f"Add the line /{inside} to .gitignore, or move it out of the project and set `dataset` to its new path."
        )


def overlooked_images(dataset: str) -> str:
    if dataset == Params().dataset and any(not file.name.startswith(".") for file in Path("data").glob("*")):
        return f"data/ holds files, but `dataset` is still {dataset}. To use them, set `dataset: data`."
    return ""
