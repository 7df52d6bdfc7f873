"""Write the recorded timings into docs/benchmarks.md."""

import re
from statistics import median

from tabulate import tabulate

from benchmarks.measure import Figures, load_results
from benchmarks.pipelines import PIPELINES, ROOT

PAGE = ROOT / "docs" / "benchmarks.md"
# Each row, with what it is measured against.
ROWS = {
    **dict.fromkeys(["digits", "digits-lr"], ("python/import-keras",)),
    **{name: ("textbook/cifar10",) for name in PIPELINES if name.startswith("cifar10")},
    **dict.fromkeys(["fashion-mnist", "mnist"], ()),
    **{name: (f"fastai/{name}", f"autogluon/{name}") for name in ("dogs6", "cats_dogs", "flowers", "clothing")},
    "many-files": (),
    "large-files": ("pillow/large-files",),
    "help": (),
    "predict-one": ("python/import-keras",),
    "predict-folder": ("keras/predict-folder",),
    "serve": ("mlflow/serve",),
}


def write_tables() -> None:
    results = load_results()

    def seconds(name: str) -> float:
        return median(run["seconds"] for run in results[name])

    def cells(runs: list[Figures]) -> list[str]:
        accuracy = f"{median(run['accuracy'] for run in runs):.4f}" if "accuracy" in runs[0] else ""
        return [
            accuracy,
            f"{median(run['seconds'] for run in runs):.3g}",
            f"{max(run['peak_mib'] for run in runs) / 1024:.1f}",
            str(len(runs)),
        ]

    rows, stages = [], []
    for name in (name for name in ROWS if name in results):
        rows.append([f"**{name}**", *cells(results[name]), ""])
        rows += [
            [f"↳ {peer}", *cells(results[peer]), f"{seconds(name) / seconds(peer):.3f}"]
            for peer in ROWS[name]
            if peer in results
        ]
        if each := results[name][0].get("stages"):
            stages.append(
                {"Seconds": name} | {stage: median(run["stages"][stage] for run in results[name]) for stage in each}
            )
    tables = {
        "timings": tabulate(
            rows, ("", "Accuracy", "Seconds", "Peak GiB", "Runs", "Our time ÷ theirs"), "github", disable_numparse=True
        ),
        "stages": tabulate(stages, "keys", "github", floatfmt=".1f"),
    }
    text = PAGE.read_text(encoding="utf-8")
    for name, table in tables.items():
        text = re.sub(rf"(<!-- {name} -->).*?(<!-- end -->)", rf"\1\n{table}\n\2", text, flags=re.DOTALL)
    PAGE.write_text(text, encoding="utf-8")
