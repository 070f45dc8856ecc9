"""Reads the JSON-RPC that both kinds of Stratum are made of."""

import json
import re
from decimal import Decimal
from typing import Any

from poolclient.core.job import Fate
from poolclient.sources.source import SourceError

STALE_CODE = 21
STALE_WORDS = re.compile(r"stale|expired|job.*not found|(unknown|invalid) job", re.IGNORECASE)


def read_line(line: bytes) -> dict[str, Any]:
    text = line.decode(errors="replace")
    try:
        message = json.loads(text, parse_float=Decimal)  # Keeps a difficulty of 0.02 exact.
    except (ValueError, ArithmeticError, RecursionError):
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
