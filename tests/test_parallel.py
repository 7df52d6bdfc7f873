"""Work that is spread over processes."""

import subprocess
import sys

import psutil
from helpers import class_folders, prepared, wait_until, write

from pixelproof.core.machine import has_died, this_process
from pixelproof.data import decoding

SLEEPERS = """
import time
from pixelproof.core.machine import in_parallel
for _ in in_parallel(time.sleep, [0, 600, 600], workers=2, processes=True):
    print("started", flush=True)
"""


def test_processes_decode_as_threads_do(tmp_path, monkeypatch):
    folder = class_folders(tmp_path / "images", each=100)
    write(folder / "red" / "broken.png", "text")
    by_threads = prepared(folder)
    monkeypatch.setattr(decoding, "MANY", 0)
    by_processes = prepared(folder)
    assert (by_processes.data.pixels == by_threads.data.pixels).all()
    assert by_processes.table == by_threads.table
    assert ("red/broken.png", "red", "skipped", "not an image in a supported format") in by_processes.table


def test_workers_end_when_their_parent_is_killed():
    with psutil.Popen([sys.executable, "-c", SLEEPERS], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        host = this_process().rpartition(" ")[0]
        workers = [f"{host} {child.pid}" for child in parent.children()]
        parent.kill()
    assert len(workers) >= 2
    wait_until(lambda: all(map(has_died, workers)), 30)
