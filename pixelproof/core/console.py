"""What the terminal shows, and what it is spared."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from pixelproof.core.errors import UserError


def say(message: str) -> None:
    tqdm.write(printable(message), file=sys.stdout)
    sys.stdout.flush()


def warn(message: str) -> None:
    tqdm.write(printable(message), file=sys.stderr)


def describe(values: Mapping[str, Any]) -> str:
    def shown(value: Any) -> str:
        return str(value).lower() if isinstance(value, bool) else f"{value:.3g}" if isinstance(value, float) else value

    return ", ".join(f"{name}={shown(value)}" for name, value in values.items())


def progress(task: str, total: int, unit: str = "image", show: bool = True) -> Any:
    """A bar with the time left. Short jobs show none, and a log gets a line now and then."""
    pause = 0.3 if sys.stderr.isatty() else 15
    return tqdm(desc=task, total=total, unit=unit, leave=False, delay=pause, mininterval=pause, disable=not show)


@contextmanager
def muted() -> Iterator[None]:
    """Silence native libraries, whose start-up notes bypass Python and every logging setting."""
    streams = {1: sys.stdout, 2: sys.stderr}
    saved = {number: os.dup(number) for number in streams}
    with open(os.devnull, "w") as void:  # noqa: PTH123
        for number, stream in streams.items():
            stream.flush()
            os.dup2(void.fileno(), number)
    try:
        yield
    finally:
        for number, stream in streams.items():
            stream.flush()
            os.dup2(saved[number], number)
            os.close(saved[number])


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with a message instead of a traceback, unless the fault is ours."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        yield
    except UserError as error:
        sys.exit(f"\n{error}\n")
    except BrokenPipeError:
        os._exit(141)
    except OSError as error:
        sys.exit(f"\n{error}\nCheck the path, its permissions and the free disk space, then run this again.\n")
    except KeyboardInterrupt:
        sys.exit("\nStopped. Run it again to carry on.\n")


def printable(text: str) -> str:
    """A file's name may hold control codes, which a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda code: repr(code[0])[1:-1], text)
