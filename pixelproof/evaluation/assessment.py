"""Score the saved model on the test split, and say in words what the scores mean."""

from dataclasses import dataclass

import numpy as np

from pixelproof.core.arrays import pieces_of
from pixelproof.core.console import progress
from pixelproof.data.dataset import Dataset
from pixelproof.evaluation.metrics import Results
from pixelproof.evaluation.uncertainty import intervals
from pixelproof.inference.classifier import Classifier, decide


@dataclass
class Assessment:
    data: Dataset
    model: Classifier
    rows: np.ndarray  # of the test images
    test: Results
    validation: Results
    out_of_fold: Results | None
    suspects: np.ndarray  # training and validation rows, the most doubtful label first
    margins: np.ndarray  # in the same order
    rivals: np.ndarray  # likewise: where the margin is negative, the class that the image looks like
    metrics: dict[str, float]

    @property
    def classes(self) -> list[str]:
        return self.data.facts.classes

    @property
    def unsure(self) -> np.ndarray:
        return self.test.confidence < self.model.about.unsure_below

    @property
    def mistakes(self) -> np.ndarray:
        """Places in the test split, the most confident first."""
        order = np.argsort(-self.test.confidence, kind="stable")
        return order[~self.test.right[order]]


def assess(data: Dataset, model: Classifier, findings: dict[str, np.ndarray], beta: float) -> Assessment:
    rows, known, pieces = data.rows("test"), data.rows("train", "validation"), []
    with progress("Scoring", len(rows)) as bar:
        for piece in pieces_of(rows, data.pixels, 8_000_000):
            pieces.append(model.probabilities(data.pixels[piece]))
            bar.update(len(piece))

    def results(some: np.ndarray, probabilities: np.ndarray) -> Results:
        return Results(data.label[some], decide(probabilities, model.about.threshold)[0], probabilities)

    test, validation = results(rows, np.concatenate(pieces)), results(data.rows("validation"), findings["validation"])
    out_of_fold = results(known, findings["out_of_fold"]) if "out_of_fold" in findings else None
    metrics = test.scores(beta)
    for name, (low, high) in intervals(test, data.group[rows]).items():
        metrics |= {f"{name}_low": low, f"{name}_high": high}
    sure = test.confidence >= model.about.unsure_below
    metrics |= {
        "baseline_accuracy": float(np.bincount(test.labels).max() / len(rows)),
        "validation_accuracy": float(validation.right.mean()),
        "unsure_share": float(1 - sure.mean()),
        "test_images": len(rows),
    }
    if sure.any():
        metrics["sure_accuracy"] = float(test.right[sure].mean())
    if out_of_fold:
        scores = out_of_fold.scores(beta)
        wanted = ("accuracy", "balanced_accuracy", "f1_macro", "auc", "precision", "recall", "f1")
        metrics |= {f"cv_{name}": scores[name] for name in wanted if name in scores}
    order = np.argsort(findings["margin"], kind="stable")
    margins, rivals = findings["margin"][order], findings["rival"][order]
    return Assessment(data, model, rows, test, validation, out_of_fold, known[order], margins, rivals, metrics)


def verdict(assessment: Assessment) -> list[str]:
    metrics, classes, counts = assessment.metrics, assessment.classes, assessment.test.tally().actual
    present = int((counts > 0).sum())
    uneven = assessment.data.facts.imbalance >= 3
    lead, guess = ("balanced_accuracy", 1 / present) if uneven else ("accuracy", metrics["baseline_accuracy"])
    low, high = metrics[f"{lead}_low"], metrics[f"{lead}_high"]
    lines = [
        f"{lead.replace('_', ' ').capitalize()} is {metrics[lead]:.1%} on {len(assessment.rows):,} test images "
        f"(95% interval {low:.1%} to {high:.1%}). Always guessing the commonest class gets {guess:.1%}."
    ]
    if uneven:
        lines.append(
            f"The classes are uneven, so this counts each equally. Plain accuracy is {metrics['accuracy']:.1%}."
        )
    if low <= guess:
        lines.append("The model is not clearly better than guessing.")
    if high - low > 0.1 or len(assessment.rows) < 50:
        lines.append(
            f"The test split is too small to tell much: the interval spans {100 * (high - low):.0f} points. "
            f"More images{', of the rarest classes above all,' * uneven} would narrow it."
        )
    if absent := [name for name, count in zip(classes, counts, strict=True) if not count]:
        lines.append(
            f"No test image shows {', '.join(absent[:5])}{' and others' * (len(absent) > 5)}, so that is untested."
        )
    if metrics["unsure_share"] and "sure_accuracy" in metrics:
        lines.append(
            f"It is unsure of {metrics['unsure_share']:.1%} of the images (confidence under "
            f"{assessment.model.about.unsure_below:.0%}), and right on {metrics['sure_accuracy']:.1%} of the rest."
        )
    if (threshold := assessment.model.about.threshold) is not None:
        lines.append(
            f"It says {classes[1]} from a probability of {threshold:.3f}, chosen on validation. On test that gives "
            f"precision {metrics['precision']:.1%} and recall {metrics['recall']:.1%}."
        )
    if assessment.out_of_fold:
        lines.append(f"Cross-validated accuracy is {metrics['cv_accuracy']:.1%}, and AUC {metrics['cv_auc']:.4f}.")
    for label, prediction, count in assessment.test.confused_pairs(1):
        lines.append(
            f"Its commonest mistake ({count:,} of {len(assessment.mistakes):,}) "
            f"is to take {classes[label]} for {classes[prediction]}."
        )
    return lines
