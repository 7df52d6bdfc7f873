"""Cards: a few lines of YAML that say where a named data set comes from."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from pixelproof.core import paths
from pixelproof.core.arrays import save_arrays
from pixelproof.core.console import muted, say
from pixelproof.core.errors import UserError
from pixelproof.core.files import read_yaml
from pixelproof.core.params import parse
from pixelproof.core.settings import Section, Word, setting
from pixelproof.sources.downloads import from_kaggle, from_url

_KERAS_FILES = {
    "mnist": "mnist.npz in {}",
    "fashion_mnist": "the four *-ubyte.gz files in {}/fashion-mnist",
    "cifar10": "cifar-10-python.tar.gz in {}, renamed to cifar-10-batches-py-target_archive",
    "cifar100": "cifar-100-python.tar.gz in {}, renamed to cifar-100-python-target_archive",
}


class Card(Section):
    sklearn: Word[Literal["digits"]] | None = setting(None, "digits")
    keras: Word[Literal["mnist", "fashion_mnist", "cifar10", "cifar100"]] | None = setting(None, "a keras.datasets set")
    kaggle: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+/versions/\d+$")] | None = setting(
        None, "a handle with its version, like owner/name/versions/1"
    )
    url: Annotated[str, Field(pattern=r"^https?://")] | None = setting(None, "an http or https address")
    sha256: Annotated[Word[str], Field(pattern=r"^[0-9a-f]{64}$")] | None = setting(None, "64 hexadecimal digits")
    classes: list[str] = setting([], "a list of names for the labels 0, 1, 2 and so on")
    mirror: bool | None = setting(None, "true or false")
    credit: str = setting("", "text")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.sklearn, self.keras, self.kaggle, self.url))) != 1 or bool(self.url) != bool(
            self.sha256
        ):
            raise ValueError("a card needs one of sklearn, keras, kaggle, or url with sha256")
        return self


def read_card(dataset: str) -> Card | None:
    path = Path(dataset)
    return parse(Card, read_yaml(path), dataset) if path.suffix.lower() in (".yaml", ".yml") else None


def locate(dataset: str) -> Path:
    """The folder or file that holds the data set on this machine, downloaded if need be."""
    if not Path(dataset).exists():
        raise UserError(f"params.yaml: dataset is {dataset}, which does not exist. Correct the path, or `dvc pull`.")
    card = read_card(dataset)
    if card is None:
        return Path(dataset)
    if card.kaggle:
        return from_kaggle(card.kaggle)
    if card.url and card.sha256:
        return from_url(card.url, card.sha256)
    # Both libraries take longer to import than their arrays take to read, so the arrays are kept.
    target = paths.machine_cache() / "arrays" / f"{card.keras or card.sklearn}.npz"
    if not target.exists():
        save_arrays(target, **(_keras_arrays(card.keras) if card.keras else _digits()))
    return target


def _digits() -> dict[str, np.ndarray]:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return {"x_train": (digits.images * 255 / 16).round().astype(np.uint8), "y_train": digits.target}


def _keras_arrays(name: str) -> dict[str, np.ndarray]:
    say(f"Loading keras.datasets.{name}, once for this machine.")
    with muted():
        import keras
    try:
        (x_train, y_train), (x_test, y_test) = getattr(keras.datasets, name).load_data()
    except Exception as error:  # Keras raises a bare Exception
        folder = Path(os.environ.get("KERAS_HOME", Path.home() / ".keras"), "datasets")
        raise UserError(
            f"Could not download {name}: {error}\nCheck the connection, or put {_KERAS_FILES[name].format(folder)}."
        ) from None
    return {"x_train": x_train, "y_train": y_train, "x_test": x_test, "y_test": y_test}
