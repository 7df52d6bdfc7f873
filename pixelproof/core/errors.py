"""The error that is shown to users without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Something that the user can put right. The message names the file or setting, the cause and the cure."""


def suggest(word: object, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to `word`."""
    names = list(valid)
    nearest = get_close_matches(str(word).lower(), names, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(names[:30])}."
