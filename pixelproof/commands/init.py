"""`pixelproof init`."""

import json
from importlib.metadata import distribution
from pathlib import Path

from pixelproof.commands.fingerprint import FINGERPRINTS
from pixelproof.core import paths
from pixelproof.core.console import say
from pixelproof.core.errors import UserError
from pixelproof.core.files import files_under, set_dataset
from pixelproof.core.machine import git

# The wheel carries these from the repository's root; an editable install finds them there.
PIPELINE = (
    ".dvc/config", ".dvcignore", ".gitattributes", ".gitignore", "custom_model.py", "data.dvc", "datasets", "dvc.yaml",
    "mlruns/.gitkeep", "params.yaml", "recipes", "stages", "tests/test_smoke.py",
)  # fmt: skip
TEMPLATE = Path(__file__).with_name("template")
LIBRARY_STAGE = f"""stages:
  library: # notes which files of the installed library changed, so that an upgrade reruns what it affects
    cmd: python -m pixelproof.commands.fingerprint
    always_changed: true
    outs:
      - {FINGERPRINTS}

"""


def create_project(directory: Path, dataset: Path | None) -> None:
    files = _project_files()
    if taken := [name for name in files if (directory / name).exists() or (directory / name).is_symlink()]:
        raise UserError(
            f"{directory} already has {', '.join(taken[:5])}, and nothing is overwritten. Choose a new folder."
        )
    setting = _dataset_setting(dataset, directory, files) if dataset else None
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8", newline="\n")
    if setting:
        set_dataset(directory / paths.PARAMS, setting)

    inside = ("-C", str(directory))
    is_new = not (directory / ".git").exists()
    if is_new and not git(*inside, "init"):
        raise UserError(f"Wrote the project, but `git init` failed in {directory}. Install git, and run that there.")
    if is_new:
        git(*inside, "add", "--", *files)
        # Experiments need a commit to start from, even where git has not been told who the user is.
        known = git(*inside, "config", "user.name") and git(*inside, "config", "user.email")
        identity = () if known else ("-c", "user.name=pixelproof", "-c", "user.email=")
        git(*inside, *identity, "commit", "--message", "Start a pixelproof project")
    say(
        f'Made a project in {directory}.{"" if is_new else " Commit its files."} Next:\n  cd "{directory}"\n  dvc repro'
    )


def _project_files() -> dict[str, str]:
    root = paths.LIBRARY / "pipeline" if (paths.LIBRARY / "pipeline").exists() else paths.LIBRARY.parent
    found = {file.relative_to(root): file for name in PIPELINE for file in files_under(root / name)}
    found |= {file.relative_to(TEMPLATE): file for file in files_under(TEMPLATE)}
    files = {name.as_posix(): file.read_text(encoding="utf-8") for name, file in found.items()}
    pipeline = files["dvc.yaml"].replace("- pixelproof/", f"- {FINGERPRINTS}/")
    files["dvc.yaml"] = pipeline.replace("stages:\n", LIBRARY_STAGE, 1)
    files[".gitignore"] += f"/{FINGERPRINTS}\n"
    files[".dvc/.gitignore"] = "/config.local\n/tmp\n/cache\n"
    files["requirements.txt"] = f"{_as_installed()}\npytest\n"
    return files


def _as_installed() -> str:
    installed = distribution("pixelproof")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if repository := origin.get("vcs_info"):
        return f"pixelproof @ {repository['vcs']}+{origin['url']}@{repository['commit_id']}"
    return f"pixelproof @ {origin['url']}" if origin else f"pixelproof=={installed.version}"


def _dataset_setting(dataset: Path, directory: Path, files: dict[str, str]) -> str:
    if dataset.as_posix() in files:  # one of the cards
        return dataset.as_posix()
    if not dataset.exists():
        raise UserError(f"--dataset is {dataset}, which does not exist. Correct the path.")
    dataset, directory = dataset.resolve(), directory.resolve()
    if directory.is_relative_to(dataset):
        raise UserError(f"{directory} is inside the data set, which is only ever read. Put the project elsewhere.")
    if dataset.is_relative_to(directory):
        files[".gitignore"] += f"/{dataset.relative_to(directory).as_posix()}\n"
    return dataset.as_posix()  # absolute, so that a queued experiment finds it from its copy
