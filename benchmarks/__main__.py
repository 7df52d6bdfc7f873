"""The benchmark command."""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from benchmarks import backbones, reading, scale, trust, using
from benchmarks.measure import Figures, record, run_peer, timed
from benchmarks.pipelines import PIPELINES, pipeline
from benchmarks.table import write_tables
from pixelproof.core.errors import suggest

CASES: dict[str, Callable[[Path], dict[str, Figures]]] = {
    "import-keras": lambda data: {"python/import-keras": timed([sys.executable, "-c", "import keras"]).figures()},
    **{name: partial(pipeline, name) for name in PIPELINES},
    "many-files": reading.many_files,
    "large-files": reading.large_files,
    "copies": reading.copies,
    "using": using.using,
    "scale-small": scale.small_images,
    "scale-photographs": scale.photographs,
    "experiments": scale.experiments,
    "flips": trust.flipped_labels,
    "search-memory": trust.search_memory,
}


@click.command()
@click.argument("data", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("names", nargs=-1)
@click.option("--machine", required=True, help="A name for this machine. Ratios are taken within one name.")
@click.option("--runs", default=1)
@click.option("--peers", type=click.Path(path_type=Path), default=".", help="The folder of the peers' scripts.")
@click.option("--python", default=sys.executable, help="The Python of the peer's own environment.")
def main(data: Path, names: tuple[str, ...], machine: str, runs: int, peers: Path, python: str) -> None:
    """Measure the last commit on the data sets in DATA, and update the tables in docs/.

    NAMES are cases (by default, all that need no peer); or textbook/SET, fastai/SET, autogluon/SET, agreement,
    backbone/NAME or backbone/NAME+fine-tune.
    """

    def measure(name: str) -> dict[str, Figures]:
        match name.split("/"):
            case ["textbook", dataset]:
                return {name: run_peer(python, peers / "plain_keras.py", "cifar-cnn", data / f"{dataset}.npz")}
            case ["fastai", dataset]:
                return {name: run_peer(python, peers / "fastai_peer.py", data / dataset)}
            case ["autogluon", dataset]:
                return {name: run_peer(python, peers / "autogluon_peer.py", data / dataset, "900")}
            case ["backbone", backbone]:
                return backbones.validation(data, backbone)
            case ["agreement"]:
                return backbones.agreement(data, python)
        if name not in CASES:
            raise click.UsageError(f"There is no case {name}. {suggest(name, CASES)}")
        return CASES[name](data)

    for name in names or CASES:
        collected = defaultdict(list)
        for _ in range(runs):
            for key, figures in measure(name).items():
                collected[key].append(figures)
        for key, results in collected.items():
            record(machine, key, results)
    write_tables()


main()
