"""Labelled images in, a classifier with trustworthy numbers out."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pixelproof.inference.classifier import Classifier

for _name, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DVC_NO_ANALYTICS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}.items():
    os.environ.setdefault(_name, _value)


def load(model: "str | os.PathLike[str] | None" = None) -> "Classifier":
    """Load the project's model; or a model's folder, "champion", or a run by its name or id."""
    from pixelproof.commands.choose import choose_model

    return choose_model(model)
