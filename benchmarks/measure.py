"""Time a command as a whole process, and keep the result."""

import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

RESULTS = Path(__file__).with_name("results.json")


@dataclass
class Timing:
    seconds: float
    peak_mib: int
    output: str


def resident_mib(process: psutil.Process) -> int:
    """Memory of a process and its descendants together, not counting mapped files."""
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            memory = member.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total >> 20


def timed(command: Sequence[str | Path], cwd: Path | None = None) -> Timing:
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=cwd, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            peak = max(peak, resident_mib(process))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{output}")
    return Timing(round(seconds, 2), peak, output)


def load_results() -> dict[str, list[dict[str, Any]]]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def record(name: str, runs: list[dict[str, Any]]) -> None:
    print(name, runs, flush=True)
    RESULTS.write_text(json.dumps(load_results() | {name: runs}, indent=1, sort_keys=True) + "\n")


def run_peer(python: str, script: Path, *arguments: str | Path) -> dict[str, Any]:
    """A peer is a script whose last line of JSON holds its test accuracy."""
    timing = timed([python, script, *arguments])
    line = [line for line in timing.output.splitlines() if line.startswith("{")][-1]
    return {"seconds": timing.seconds, "peak_mib": timing.peak_mib, "accuracy": json.loads(line)["accuracy"]}
