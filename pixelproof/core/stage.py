"""Run a stage as dvc.yaml declares it."""

import gc
import os
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pixelproof.core import paths
from pixelproof.core.console import plain_errors
from pixelproof.core.files import digest, file_digest, files_under, read_yaml
from pixelproof.core.params import load_params
from pixelproof.core.settings import Params, Section


def run(stage: str, main: Callable[[Params], None]) -> None:
    gc.set_threshold(200_000)  # importing TensorFlow makes a million objects, none of them garbage
    with plain_errors():
        main(visible_to(stage, load_params()))
    sys.stdout.flush()
    os._exit(0)  # all is written and closed, and unloading TensorFlow takes half a second


def declared(stage: str) -> dict[str, Any]:
    return read_yaml(paths.PIPELINE)["stages"][stage]


def visible_to(stage: str, params: Params) -> Params:
    """Hide the settings that DVC does not watch for this stage: reading one then fails, rather than going stale."""
    watched = declared(stage)["params"]
    if {str(paths.PARAMS): None} in watched:
        return params

    def prune(section: Any, prefix: str) -> Any:
        section = section.model_copy()
        for name, value in list(vars(section).items()):
            if prefix + name in watched:
                continue
            if isinstance(value, Section):
                vars(section)[name] = prune(value, f"{prefix}{name}.")
            else:
                del vars(section)[name]
        return section

    return prune(params, "")


def inputs_digest(stage: str) -> str:
    """A digest of a stage's code and input files, to key what it keeps outside DVC."""

    def quick(file: Path) -> Any:
        if file.suffix != ".npz":
            return file_digest(file)
        with zipfile.ZipFile(file) as archive:
            return [(entry.filename, entry.file_size, entry.CRC) for entry in archive.infolist()]

    return digest([quick(file) for dep in declared(stage)["deps"] for file in files_under(Path(dep))])
