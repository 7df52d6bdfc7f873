"""A stage's line to MLflow.

The recorder runs in a process of its own. So its seconds of start-up pass on another core, a slow or failing server
never holds up training, and someone is left to close the run if the stage is killed.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self

from pixelproof.core.errors import UserError
from pixelproof.core.machine import git


class Link:
    def __init__(self) -> None:
        self.calls: SimpleQueue[bytes | None] = SimpleQueue()
        self.recorded = False
        # Of several tf.distribute workers, the first alone keeps the record.
        self.silent = json.loads(os.environ.get("TF_CONFIG") or "{}").get("task", {}).get("index", 0) > 0

    def __enter__(self) -> Self:
        if self.silent:
            return self
        command = [sys.executable, "-m", "pixelproof.tracking"]
        self.process: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.sender = Thread(target=self._forward, daemon=True)
        self.sender.start()
        return self

    def require_server(self) -> None:
        """Find out now, not after training, that a team's server is down."""
        if os.environ.get("MLFLOW_TRACKING_URI") and not self.silent and not self.process.stdout.readline():
            raise UserError("Nothing was trained.")

    def send(self, method: str, *arguments: Any) -> None:
        """Call a method of `Recorder`, without waiting for it."""
        self.calls.put(json.dumps([method, *arguments]).encode() + b"\n")

    def _forward(self) -> None:
        with suppress(OSError), self.process.stdin as pipe:
            while call := self.calls.get():
                pipe.write(call)
                pipe.flush()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.send("end", "FINISHED" if kind is None else "KILLED" if kind is KeyboardInterrupt else "FAILED")
        self.calls.put(None)
        self.recorded = self.silent or self.process.wait() == 0


def origin_tags() -> dict[str, str]:
    tags = {
        "mlflow.source.git.commit": os.environ.get("DVC_EXP_BASELINE_REV") or git("rev-parse", "HEAD"),
        "dvc.experiment": os.environ.get("DVC_EXP_NAME", ""),
    }
    return {name: value for name, value in tags.items() if value}
