"""Time a command as a whole process, and keep the result."""

import json
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import Any

import psutil

RESULTS = Path(__file__).with_name("results.json")
Figures = dict[str, Any]
Results = dict[str, list[Figures]]  # each case's runs on one machine


@dataclass
class Timing:
    seconds: float
    peak_mib: int
    lines: list[tuple[float, str]]  # each with the second at which it came

    def figures(self) -> Figures:
        return {"seconds": self.seconds, "peak_mib": self.peak_mib}

    def stages(self) -> dict[str, float]:
        """Each stage's seconds, from DVC's start of it to its update of the lock file."""
        starts = [(at, line.strip().rpartition(".")[2]) for at, line in self.lines if line.startswith("> python")]
        ends = [at for at, line in self.lines if line.startswith("Updating lock")]
        return {name: round(end - at, 1) for (at, name), end in zip(starts, ends, strict=True)}


def resident_mib(process: psutil.Process) -> int:
    """Memory of a process and its descendants together, not counting mapped files."""
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            memory = member.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total >> 20


def timed(command: Sequence[str | Path], cwd: Path | None = None) -> Timing:
    start, peak = time.perf_counter(), 0
    lines: list[tuple[float, str]] = []
    process = psutil.Popen(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    reader = Thread(target=lambda: lines.extend((time.perf_counter() - start, line) for line in process.stdout))
    reader.start()
    while reader.is_alive():
        peak = max(peak, resident_mib(process))
        reader.join(0.25)
    if process.wait():
        raise SystemExit(f"{command} failed:\n{''.join(line for _, line in lines)}")
    return Timing(round(time.perf_counter() - start, 2), peak, lines)


def load_results() -> dict[str, Results]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def record(machine: str, name: str, runs: list[Figures]) -> None:
    print(name, runs, flush=True)
    machines = load_results()
    machines.setdefault(machine, {})[name] = runs
    RESULTS.write_text(json.dumps(machines, indent=1, sort_keys=True) + "\n")


def run_peer(python: str, script: Path, *arguments: str | Path) -> Figures:
    """A peer is a script whose last line of JSON holds its test accuracy."""
    timing = timed([python, script, *arguments])
    line = [line for _, line in timing.lines if line.startswith("{")][-1]
    return timing.figures() | {"accuracy": json.loads(line)["accuracy"]}
