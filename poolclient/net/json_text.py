"""Reads JSON from a peer, with a limit on how deeply it may be nested."""

import json
from collections.abc import Callable
from typing import Any

from poolclient.net.errors import SourceError

DEEPEST = 32
TOO_DEEP = f"it sent JSON nested more than {DEEPEST} deep"


def read_json(text: str | bytes, parse_float: Callable[[str], object] = float) -> Any:
    """Parse JSON text.

    Raises ValueError if the text is not JSON, and SourceError if it is nested too deeply.
    """
    try:
        value = json.loads(text, parse_float=parse_float)
    except RecursionError:
        raise SourceError(TOO_DEEP) from None
    level = [value]
    for _ in range(DEEPEST + 1):
        containers = [each for each in level if isinstance(each, list | dict)]
        if not containers:
            return value
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    raise SourceError(TOO_DEEP)
