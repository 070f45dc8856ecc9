"""Reads what a pool sends. Whatever cannot be used raises SourceError, which names the field."""

import json
import re
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import Field, StrictInt

from poolclient.core.job import Fate
from poolclient.sources.fields import Hash, Hex, Params, Word, hex_bytes
from poolclient.sources.source import SourceError

LONGEST_EXTRANONCE = 64
MOST_BRANCHES = 64
STALE_CODE = 21
STALE_WORDS = re.compile(r"stale|expired|job.*not found|(unknown|invalid) job", re.IGNORECASE)


class Notify(Params, frozen=True):
    job_id: Annotated[str, Field(max_length=256)] | StrictInt
    prevhash: Hash
    coinb1: Hex
    coinb2: Hex
    branches: Annotated[tuple[Hash, ...], Field(max_length=MOST_BRANCHES)]
    version: Word
    nbits: Word
    ntime: Word
    clean: bool = False

    @classmethod
    def read(cls, what: str, value: object) -> Self:
        if isinstance(value, list) and len(value) > 9:  # Some pools add items before the flag.
            value = [
                *value[:8],
                next((item for item in value[8:] if isinstance(item, bool)), False),
            ]
        return super().read(what, value)


class Extranonce(Params, frozen=True):
    extranonce1: Annotated[bytes, hex_bytes(0, LONGEST_EXTRANONCE)]
    extranonce2_size: Annotated[int, Field(ge=0, le=LONGEST_EXTRANONCE)]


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


def read_difficulty(params: object) -> Fraction | None:
    """None unless it is a positive number of a size that could be meant."""
    value = params[0] if isinstance(params, list) and params else None
    if not isinstance(value, int | Decimal | str) or len(text := str(value)) > 100:
        return None
    try:
        number = Decimal(text)
    except ArithmeticError:
        return None
    usable = number.is_finite() and number > 0 and abs(number.adjusted()) <= 80
    return Fraction(number) if usable else None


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
