"""The evaluation as tables, for people, for `dvc plots` and for later comparisons."""

from typing import Any

import numpy as np

from pixelproof.core import paths
from pixelproof.core.arrays import save_arrays
from pixelproof.core.files import write_csv, write_json
from pixelproof.evaluation.assessment import Assessment


def class_table(assessment: Assessment, beta: float) -> tuple[list[str], list[list[Any]]]:
    tally = assessment.test.tally()
    columns = tally.per_class(beta) | {"auc": assessment.test.class_aucs()}
    rows = [
        [
            name,
            *(None if np.isnan(values[at]) else float(values[at]) for values in columns.values()),
            int(tally.actual[at]),
        ]
        for at, name in enumerate(assessment.classes)
    ]
    for mean in ("macro", "weighted"):
        means = [assessment.metrics.get(f"{name}_{mean}".removesuffix("_macro" * (name == "auc"))) for name in columns]
        rows.append([f"{mean} mean", *means, len(assessment.rows)])
    return ["class", *columns, "support"], rows


def write_tables(assessment: Assessment, history: list[dict[str, float]], beta: float) -> None:
    data, test, names = assessment.data, assessment.test, np.array(assessment.classes)

    def table(name: str, **columns: Any) -> None:
        rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
        write_csv(paths.PREDICTIONS if name == "predictions" else paths.TABLES / f"{name}.csv", list(columns), rows)

    write_json(paths.METRICS, assessment.metrics)
    table(
        "predictions", path=data.path[assessment.rows], label=names[test.labels], prediction=names[test.predictions],
        confidence=test.confidence.astype(float).round(6), unsure=assessment.unsure,
    )  # fmt: skip
    rows = assessment.suspects
    table(
        "suspect_labels", path=data.path[rows], label=names[data.label[rows]], split=data.split[rows],
        margin=assessment.margins.astype(float).round(4),
        looks_like=np.where(assessment.margins < 0, names[assessment.rivals], ""),
    )  # fmt: skip
    false, true = test.overall_curve().roc(200)
    table("roc", false_positive_rate=false, true_positive_rate=true)
    history = history or [{"val_accuracy": assessment.metrics["validation_accuracy"]}]
    table("history", epoch=range(1, len(history) + 1), **{name: [row[name] for row in history] for name in history[0]})
    write_csv(paths.TABLES / "classes.csv", *class_table(assessment, beta))
    pairs = ([*names[[label, prediction]].tolist(), count] for label, prediction, count in test.confused_pairs(1000))
    write_csv(paths.TABLES / "confused_pairs.csv", ["label", "prediction", "count"], pairs)
    if folded := assessment.out_of_fold:
        table(
            "out_of_fold", path=data.path[data.rows("train", "validation")], label=names[folded.labels],
            prediction=names[folded.predictions], confidence=folded.confidence.round(6),
        )  # fmt: skip

    held: dict[str, np.ndarray] = {}
    for split, results in (("test", test), ("validation", assessment.validation)):
        rows = data.rows(split)
        columns = {"path": data.path[rows], "hash": data.hash[rows], "group": data.group[rows], **vars(results)}
        held |= {f"{split}_{name}": values for name, values in columns.items()}
    save_arrays(paths.SCORES, classes=names, **held)
