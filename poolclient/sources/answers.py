"""Reads the JSON that pools and nodes send, and the refusals in it."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from poolclient.core.job import Fate
from poolclient.sources.source import SourceError

DEEPEST = 32
TOO_DEEP = f"it sent JSON nested more than {DEEPEST} deep"
STALE_CODE = 21
STALE_WORDS = re.compile(
    r"stale|expired|outdated|job.*not found|(unknown|invalid) job", re.IGNORECASE
)
LOW_DIFFICULTY = re.compile(r"low.?diff|diff\w* too low|target|high-hash|code 23\b", re.IGNORECASE)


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


def _exact(text: str) -> Decimal | float:
    """Keeps a difficulty of 0.02 exact; but not 1e-999999999, whose arithmetic would take hours."""
    is_modest = re.fullmatch(r"[-.\d]{1,100}([eE][-+]?\d{1,3})?", text)
    return Decimal(text) if is_modest else float(text)


def read_line(line: bytes) -> dict[str, Any]:
    text = line.decode(errors="replace")
    try:
        message = read_json(text, parse_float=_exact)
    except ValueError:
        message = None
    if text.startswith("HTTP/"):
        raise SourceError("it speaks HTTP; a node's URL begins with http://")
    if not isinstance(message, dict):
        raise SourceError(f"it sent a line that is not a JSON object: {text.strip()}")
    return message


def read_refusal(answer: dict[str, Any]) -> tuple[Fate, str]:
    """Whether a refusal means stale, and its reason, from any shape that pools use."""
    code: object = None
    match answer.get("error") or answer.get("reject-reason") or answer.get("result"):
        case [int() as code, str() as text, *_] | {"code": int() as code, "message": str() as text}:
            reason = f"{text} (code {code})"
        case {"message": str() as reason} | (str() as reason) | [_, str() as reason, *_]:
            pass
        case [int() as code, *_] | {"code": int() as code}:
            reason = f"code {code}"
        case _:
            reason = "no reason given"
    stale = code == STALE_CODE or STALE_WORDS.search(reason[:200])
    return Fate.STALE if stale else Fate.REJECTED, reason
