"""Reads JSON from a peer, with a limit on how deeply it may be nested."""

import json
from collections.abc import Callable
from typing import Any

from poolclient.net.errors import SourceError

DEEPEST = 32
TOO_DEEP = f"it sent JSON nested more than {DEEPEST} deep"


def read_json(text: str | bytes, parse_float: Callable[[str], object] = float) -> Any:
    """Raises ValueError if it is not JSON, and SourceError if it is nested too deeply."""
    try:
        level = [value := json.loads(text, parse_float=parse_float)]
    except RecursionError:
        raise SourceError(TOO_DEEP) from None
    for _ in range(DEEPEST + 1):
        level = [each for each in level if isinstance(each, list | dict)]
        if not level:
            return value
        level = [
            item for each in level for item in (each.values() if isinstance(each, dict) else each)
        ]
    raise SourceError(TOO_DEEP)
