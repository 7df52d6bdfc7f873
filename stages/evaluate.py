"""Score the saved model on the test split, write the report, and complete the MLflow run."""

from pixelproof.core import paths, stage
from pixelproof.core.arrays import map_arrays
from pixelproof.core.console import say
from pixelproof.core.errors import UserError
from pixelproof.core.files import digest, read_json, write_json
from pixelproof.core.settings import Params
from pixelproof.data.dataset import Dataset
from pixelproof.evaluation.assessment import assess, verdict
from pixelproof.evaluation.outputs import write_tables
from pixelproof.figures.report import write_figures, write_page
from pixelproof.inference.classifier import Classifier
from pixelproof.tracking.link import Link, origin_tags
from pixelproof.tracking.record import outputs_key, save_snapshot


def main(params: Params) -> None:
    settings, record = params.evaluate, read_json(paths.TRAINING)
    with Link() as link:
        assessment = assess(Dataset.load(), Classifier(paths.MODEL), map_arrays(paths.FINDINGS), settings.beta)
        write_tables(assessment, record["history"], settings.beta)
        write_figures(assessment, record)
        write_page(assessment, record, settings.beta, settings.gallery)
        save_snapshot(params.dataset)
        own = {f"evaluate.{name}": value for name, value in settings.flat().items()}
        key = digest(stage.inputs_digest("evaluate"), own)
        write_json(paths.EVALUATED, {"key": key, "outputs": outputs_key(), "params": own, "tags": origin_tags()})
        link.send("evaluated")
    say("\n".join(["", *verdict(assessment), "", f"Open {paths.PAGE.as_posix()}, or run `pixelproof ui`."]))
    if not link.recorded:
        raise UserError(
            "The model and the report are saved. When MLflow is back, `dvc repro` records them without training."
        )


if __name__ == "__main__":
    stage.run("evaluate", main)
