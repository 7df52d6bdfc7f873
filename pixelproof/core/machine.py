"""This machine's cores and processes."""

import multiprocessing
import os
import platform
import signal
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

import psutil

T = TypeVar("T")
R = TypeVar("R")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MAX_PROCESSES = 8  # each takes 100 MB, and one reader cannot keep up with more


def in_parallel(
    function: Callable[[T], R], items: Iterable[T], workers: int = CORES, processes: bool = False
) -> Iterator[R]:
    """Like `map`, in order, on threads or `processes` that run only a little ahead of the reader."""
    with _process_pool(workers) if processes and workers > 1 else ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _process_pool(workers: int) -> Executor:
    return ProcessPoolExecutor(min(workers, MAX_PROCESSES), multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    """The parent decides what Ctrl-C means. If it is killed, its workers must not wait for it for ever."""

    def watch(parent: Any) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, args=[multiprocessing.parent_process()], daemon=True).start()


def choose_kernels(kind: str) -> None:
    """Call this before TensorFlow loads. Without AVX-512 it leaves oneDNN off, which halves the speed of our own CNNs.

    Other models keep that default: with AVX2, oneDNN runs EfficientNet a hundred times slower.
    """
    if kind in ("cnn", "plain_cnn") and platform.machine() in ("x86_64", "AMD64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def this_process() -> str:
    return f"{socket.gethostname()} {os.getpid()}"


def has_died(process: str) -> bool:
    """Whether a process named by `this_process` is known to be gone. One on another machine is not."""
    host, _, pid = process.rpartition(" ")
    try:
        return host == socket.gethostname() and psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def git(*arguments: str) -> str:
    """What git prints, or nothing if it fails."""
    result = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", errors="replace", check=False)
    return "" if result.returncode else result.stdout.strip()


def dvc(*arguments: str, cwd: Path | None = None, quiet: bool = False) -> bool:
    """Run DVC so that its stages find this Python, even if its environment is not activated."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"}
    command = [sys.executable, "-m", "dvc", *arguments]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=quiet, check=False).returncode == 0
