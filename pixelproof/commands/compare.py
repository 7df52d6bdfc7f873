"""`pixelproof compare`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from tabulate import tabulate

from pixelproof.commands.runs import Runs
from pixelproof.core import paths
from pixelproof.core.console import say
from pixelproof.core.files import write_csv
from pixelproof.evaluation.comparison import Comparison, in_common
from pixelproof.evaluation.metrics import Results
from pixelproof.evaluation.uncertainty import intervals
from pixelproof.figures.canvas import save
from pixelproof.figures.scores import roc_of

FOLDER = paths.REPORTS / "compare"
_OUTCOMES = ("model.temperature", "model.unsure_below", "model.threshold")


def compare_runs(references: list[str], markdown: bool) -> None:
    runs = Runs()
    found = [runs.find(reference) for reference in references]
    comparison = in_common([runs.held_out(run, "test") for run in found], "test")

    def text(value: Any) -> str:
        return re.sub(r"([\\`*_|<>\[\]@#&~$])", r"\\\1", " ".join(str(value).split())) if markdown else str(value)

    def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        cells = [[text(cell) for cell in row] for row in (header, *rows)]
        say(tabulate(cells[1:], cells[0], "github" if markdown else "simple", disable_numparse=True) + "\n")

    settings = [
        run.data.params | {"data hash": run.data.tags["data_hash"][:10], "run": run.info.run_name} for run in found
    ]
    differing = [
        name for name in sorted(set().union(*settings) - {*_OUTCOMES}) if len({s.get(name) for s in settings}) > 1
    ]
    table(["What differs", *references], [[name, *(_rounded(s.get(name, "")) for s in settings)] for name in differing])
    say(f"Scored on the {len(comparison.path):,} test images that they have in common, with 95% intervals.")
    if comparison.relabelled:
        say(f"{comparison.relabelled:,} of these were relabelled, and the newest run's labels count.")
    say("")
    table(["Score", *references], _scores(comparison))

    header, rows = ["path", "label", *references], _disagreements(comparison)
    write_csv(FOLDER / "disagreements.csv", header, rows)
    if rows:
        table(header, rows[:8])
    save(
        roc_of(dict(zip(references, map(Results.overall_curve, comparison.results), strict=True)), "ROC"),
        FOLDER / "roc.png",
    )
    split = f", and the {len(rows):,} images that only some get right" if rows else ""
    say(f"{FOLDER.as_posix()} has their ROC curves{split}.\n")

    for run, name in enumerate(references[1:], 1):
        gain, judgement = comparison.gain(run), comparison.judgement(run)
        say(
            f"{text(name)} against {text(references[0])}: {100 * gain.sum():+.1f} points of "
            f"{comparison.metric.replace('_', ' ')}, {(gain > 0).sum():,} images won and {(gain < 0).sum():,} lost "
            f"(p = {comparison.p_value(run):.2g}): {f'**{judgement}**' if markdown else judgement}." + "\n" * markdown
        )


def _rounded(value: str) -> str:
    return f"{float(value):.3g}" if re.fullmatch(r"\d\.\d{6,}(e-\d+)?", value) else value


def _scores(comparison: Comparison) -> list[list[str]]:
    rows: dict[str, list[str]] = {}
    for results in comparison.results:
        scores = results.scores(beta=1)
        cells = {
            name: f"{scores[name]:.4f} ({low:.3f} to {high:.3f})"
            for name, (low, high) in intervals(results, comparison.group).items()
        }
        for name, cell in (cells | {name: f"{scores.get(name, np.nan):.4f}" for name in ("auc", "log_loss")}).items():
            rows.setdefault(name, [name.replace("_", " ")]).append(cell)
    return list(rows.values())


def _disagreements(comparison: Comparison) -> list[list[str]]:
    right, names = np.array([results.right for results in comparison.results]), comparison.classes
    return [
        [
            str(comparison.path[at]),
            names[comparison.results[0].labels[at]],
            *(names[r.predictions[at]] for r in comparison.results),
        ]
        for at in np.flatnonzero(right.any(0) & ~right.all(0))
    ]
