"""Write the recorded figures into the docs' tables."""

import re
from statistics import median

from tabulate import tabulate

from benchmarks.backbones import SETS
from benchmarks.measure import Figures, Results, load_results
from benchmarks.pipelines import PHOTO_SETS, PIPELINES, ROOT

# Each row, with what it is measured against.
ROWS = {
    **dict.fromkeys(["digits", "digits-lr"], ("python/import-keras",)),
    **dict.fromkeys(["fashion-mnist", "mnist"], ()),
    **{name: ("textbook/cifar10",) for name in PIPELINES if name.startswith("cifar10")},
    "sample-pretrained": ("sample",),
    "letters": ("textbook/letters",),
    **{name: (f"fastai/{name}", f"autogluon/{name}") for name in PHOTO_SETS},
    "many-files": (),
    "large-files": ("pillow/large-files",),
    "500000-small": ("50000-small",),
    "100000-photographs": ("10000-photographs",),
    "help": (),
    "predict-one": ("python/import-keras",),
    "predict-folder": ("keras/predict-folder",),
    "serve": ("mlflow/serve",),
}
STAGES = ("fetch", "preprocess", "augment", "embed", "tune", "train", "evaluate")


def write_tables() -> None:
    machines = load_results()
    tables = {
        "timings": "\n\n".join(f"### {machine}\n\n{_timings(results)}" for machine, results in machines.items()),
        "stages": "\n\n".join(_stages(machine, results) for machine, results in machines.items()),
        "backbones": "\n\n".join(filter(None, (_backbones(*machine) for machine in machines.items()))),
    }
    for page in (ROOT / "docs").glob("*.md"):
        text = page.read_text(encoding="utf-8")
        for name, table in tables.items():
            text = re.sub(rf"(<!-- {name} -->).*?(<!-- end -->)", rf"\1\n{table}\n\2", text, flags=re.DOTALL)
        page.write_text(text, encoding="utf-8")


def _middle(runs: list[Figures], figure: str) -> float:
    return median(run[figure] for run in runs)


def _timings(results: Results) -> str:
    def cells(runs: list[Figures]) -> list[str]:
        accuracy = f"{_middle(runs, 'accuracy'):.4f}" if "accuracy" in runs[0] else ""
        seconds, peak = _middle(runs, "seconds"), max(run["peak_mib"] for run in runs) / 1024
        return [
            accuracy,
            f"{seconds:.{0 if seconds >= 100 else 1 if seconds >= 10 else 2}f}",
            f"{peak:.1f}",
            str(len(runs)),
        ]

    rows = []
    for name in filter(results.get, ROWS):
        rows.append([f"**{name}**", *cells(results[name]), ""])
        for peer in filter(results.get, ROWS[name]):
            ratio = _middle(results[name], "seconds") / _middle(results[peer], "seconds")
            rows.append([f"↳ {peer}", *cells(results[peer]), f"{ratio:.3f}"])
    header = ("", "Accuracy", "Seconds", "Peak GiB", "Runs", "Our time ÷ theirs")
    return tabulate(rows, header, "github", disable_numparse=True)


def _stages(machine: str, results: Results) -> str:
    each = {name: [run["stages"] for run in results[name]] for name in ROWS if "stages" in results.get(name, [{}])[0]}
    rows = [[name, *(_middle(runs, s) if s in runs[0] else None for s in STAGES)] for name, runs in each.items()]
    return tabulate(rows, (machine, *STAGES), "github", floatfmt=".1f")


def _backbones(machine: str, results: Results) -> str:
    rows = [
        [f"`{name.removeprefix('backbone/')}`", *(_middle(runs, figure) for figure in (*SETS, "mean", "seconds"))]
        for name, runs in results.items()
        if name.startswith("backbone/")
    ]
    header = ("Backbone", *SETS, "Mean", f"Seconds ({machine})")
    return tabulate(rows, header, "github", floatfmt=("", *[".3f"] * (len(SETS) + 1), ".0f")) if rows else ""
