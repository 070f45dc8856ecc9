"""Parses an Ergo pool's messages. An unusable field raises a SourceError that names it."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StrictInt

from poolclient.algorithms.autolykos import HEIGHTS
from poolclient.net.errors import SourceError
from poolclient.protocols.common.fields import Id, Params
from poolclient.protocols.common.header_hash import NONCE_DIGITS, HexHash, NoncePrefix


def _whole_number(value: object) -> int:
    """Read a JSON integer or decimal text. A float is refused, because it has lost digits."""
    if type(value) is int:
        return value
    if isinstance(value, str) and re.fullmatch("[0-9]{1,100}", value):
        return int(value)
    raise ValueError("not a whole number in decimal")


Height = Annotated[int, Field(ge=0, le=HEIGHTS[-1]), BeforeValidator(_whole_number)]
Bound = Annotated[int, Field(gt=0), BeforeValidator(_whole_number)]
"""What Ergo calls b: a number that a hash must be strictly below."""


class Notify(Params, frozen=True):
    job_id: Id
    height: Height
    message: HexHash
    coinb2: Any
    branches: Any
    version: Any
    b: Bound
    ntime: Any = None
    clean: bool = False


class Extranonce(Params, frozen=True):
    prefix: Annotated[NoncePrefix, BeforeValidator(lambda value: "" if value is None else value)]
    """The leading hex digits of every nonce that this miner may submit."""
    size: StrictInt | None = None
    """The number of bytes that are left to the miner."""

    @classmethod
    def read(cls, what: str, value: object) -> Self:
        read = super().read(what, value)
        if read.size is not None and len(read.prefix) + 2 * read.size != NONCE_DIGITS:
            raise SourceError(
                f"malformed {what}: the prefix '{read.prefix}' and {read.size} more bytes do not "
                "make a nonce of 8"
            )
        return read
