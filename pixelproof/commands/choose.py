"""Find the model that a user means."""

import os
from pathlib import Path

from pixelproof.core import paths
from pixelproof.core.errors import UserError
from pixelproof.core.files import read_yaml
from pixelproof.inference.classifier import DESCRIPTION, Classifier, Description


def choose_model(reference: str | os.PathLike[str] | None) -> Classifier:
    if reference is None:
        about, wanted = Description.load(paths.MODEL), str(read_yaml(paths.PARAMS).get("dataset"))
        if Path(about.dataset).resolve() != Path(wanted).resolve():
            raise UserError(
                f"The model in {paths.MODEL}/ was trained on {about.dataset}, but params.yaml names {wanted}. "
                f"Run `dvc repro` to get that one's model, or ask for this one with --model {paths.MODEL}."
            )
        return Classifier(paths.MODEL)
    if isinstance(reference, Path) or Path(reference, DESCRIPTION).exists():
        return Classifier(reference)
    from pixelproof.commands.runs import Runs

    runs = Runs()
    return Classifier(runs.model_folder(runs.find(str(reference))))
