"""Parses a Stratum pool's messages. An unusable field raises a SourceError that names it."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Self

from pydantic import Field

from poolclient.protocols.common.fields import Hash, Hex, Id, Params, Word, hex_bytes

LONGEST_EXTRANONCE = 64
MOST_BRANCHES = 64
LONGEST_SESSION_ID = 256


class Notify(Params, frozen=True):
    job_id: Id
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
        # Some pools put extra items before or after the clean_jobs flag.
        if isinstance(value, list) and len(value) > 9:
            clean = next((item for item in value[8:] if isinstance(item, bool)), False)
            value = [*value[:8], clean]
        return super().read(what, value)


class Extranonce(Params, frozen=True):
    extranonce1: Annotated[bytes, hex_bytes(0, LONGEST_EXTRANONCE)]
    extranonce2_size: Annotated[int, Field(ge=0, le=LONGEST_EXTRANONCE)]


def read_difficulty(params: object) -> Fraction | None:
    """Return mining.set_difficulty's value, or None unless it is positive and of plausible size."""
    value = params[0] if isinstance(params, list) and params else None
    if not isinstance(value, int | Decimal | str) or len(text := str(value)) > 100:
        return None
    try:
        number = Decimal(text)
    except ArithmeticError:
        return None
    usable = number.is_finite() and number > 0 and abs(number.adjusted()) <= 80
    return Fraction(number) if usable else None


def read_version_mask(value: object) -> int | None:
    """Return a version mask, or None unless it is up to eight hex digits."""
    is_valid = isinstance(value, str) and re.fullmatch("[0-9a-fA-F]{1,8}", value)
    return int(str(value), 16) if is_valid else None


def read_session_id(subscriptions: object) -> str | None:
    """Return the session id from the subscriptions in an answer to mining.subscribe, or None.

    Pools send either a list of [method, id] pairs or a single pair.
    """
    if not isinstance(subscriptions, list):
        return None
    for pair in [subscriptions, *subscriptions]:
        match pair:
            case ["mining.notify", str(session)] if len(session) <= LONGEST_SESSION_ID:
                return session
    return None
