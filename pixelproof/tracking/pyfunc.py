"""The model as MLflow loads and serves it: image files' bytes in, class names out."""

import base64
from typing import Any

import mlflow
import pandas as pd

from pixelproof.inference.classifier import Classifier


def _file(content: bytes) -> bytes:
    """MLflow's server decodes base64 in a data frame, but not under "inputs". No image file is valid base64."""
    try:
        return base64.b64decode(content, validate=True)
    except ValueError:
        return content


class ImageModel(mlflow.pyfunc.PythonModel):
    _skip_type_hint_validation = True  # the signature says it all

    def load_context(self, context: Any) -> None:
        self.classifier = Classifier(context.artifacts["model"])

    def predict(self, context: Any, model_input: Any, params: Any = None) -> Any:
        answers = self.classifier.predict([_file(bytes(image)) for image in model_input.iloc[:, 0]])
        for number, answer in enumerate(answers):
            if answer.error:
                raise mlflow.MlflowException.invalid_parameter_value(f"Image {number} is {answer.error}.")
        rows = [(answer.prediction, answer.confidence, answer.unsure) for answer in answers]
        return pd.DataFrame(rows, columns=["prediction", "confidence", "unsure"])


mlflow.models.set_model(ImageModel())
