"""Reading and writing the project's small files."""

import csv
import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from ruamel.yaml import YAML, YAMLError

from pixelproof.core import paths
from pixelproof.core.errors import UserError
from pixelproof.core.machine import has_died, this_process

_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[+-](?![\d.]*$)")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel, as 'CSV UTF-8').") from None


def read_yaml(path: Path) -> Any:
    """YAML 1.2, as DVC reads it: 1e-05 is a number."""
    if not path.is_file():
        raise UserError(f"There is no {path} in {Path.cwd()}. Run this in a pixelproof project's folder.")
    try:
        return YAML(typ="safe", pure=True).load(read_text(path))
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML. Correct this:\n{error}") from None


def set_dataset(path: Path, dataset: str) -> None:
    """Change that one line of a params.yaml, keeping its comments."""
    line = f"dataset: {json.dumps(dataset, ensure_ascii=False)}"
    text = re.sub(r"^dataset:.*?(?= # |$)", lambda _: line, read_text(path), count=1, flags=re.MULTILINE)
    path.write_text(text, encoding="utf-8", newline="\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, content: Any, indent: int | None = 1) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(content, indent=indent) + "\n", encoding="utf-8", newline="\n")


def write_rows(stream: TextIO, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """CSV in which text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(stream, lineterminator="\n")
    for row in (header, *rows):
        writer.writerow([f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row])


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with atomic(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        write_rows(stream, header, rows)


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A temporary folder inside `parent`. Any that a killed process left there are cleared away."""
    parent.mkdir(parents=True, exist_ok=True)
    for old in parent.glob(".draft=*=*"):
        if has_died(old.name.split("=")[1]):
            shutil.rmtree(old, ignore_errors=True)
    with tempfile.TemporaryDirectory(
        prefix=f".draft={this_process()}=", dir=parent, ignore_cleanup_errors=True
    ) as name:
        yield Path(name)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a place to write a file or folder, which takes the name `path` only once it is whole."""
    with scratch(path.parent) as folder:
        draft = folder / path.name
        yield draft
        if path.is_dir():
            shutil.rmtree(path)
        draft.replace(path)


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:24]


def content_digest(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:24]


def files_under(path: Path) -> list[Path]:
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in found if file.is_file() and "__pycache__" not in file.parts]


def code_digest(*parts: str) -> str:
    """A digest of some of the library's files or folders, for the key of anything cached outside DVC."""
    return digest([file_digest(file) for part in parts for file in files_under(paths.LIBRARY / part)])
