"""What the protocols of Ethash, KawPow and Autolykos share: hex fields, templates and nonces.

Their pools send the 32-byte hash of a block's header, and never the header. So a job has one header
to search, and miners are kept apart only by their parts of the 64-bit nonce.
"""

import re
import secrets
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator

from poolclient.algorithms.common.dag import header_for
from poolclient.model.job import Header

NONCE_DIGITS = 16
LONGEST_PREFIX = 10
"""A longer prefix would leave fewer nonces than a GPU searches in a tenth of a second."""
RANDOM_NONCES = 2**56
"""A random range lasts a large rig for months, and is small enough for `len` to measure."""


@dataclass(frozen=True)
class HeaderHash:
    """A template whose only header is a header hash followed by the nonce."""

    hash: bytes
    count = 1

    def header(self, index: int) -> Header:
        return header_for(self.hash)


def _digits(value: object, least: int, most: int) -> str:
    """Return hex text in lower case and without any 0x. Raises ValueError."""
    if not isinstance(value, str):
        raise ValueError("not hex text")
    digits = value.lower().removeprefix("0x")
    if not re.fullmatch("[0-9a-f]*", digits):
        raise ValueError("not hex text")
    if not least <= len(digits) <= most:
        span = str(most) if least == most else f"{least} to {most}"
        raise ValueError(f"{len(digits)} hex digits, where {span} belong")
    return digits


def _hash(value: object) -> bytes:
    return bytes.fromhex(_digits(value, 64, 64))


def _target(value: object) -> int:
    target = int(_digits(value, 1, 64), 16)
    if target == 0:
        raise ValueError("zero, which no hash meets")
    return target


def _prefix(value: object) -> str:
    return _digits(value, 0, LONGEST_PREFIX)


def _quantity(value: object) -> int:
    if type(value) is int and 0 <= value < 2**64:
        return value
    if not isinstance(value, str):
        raise ValueError("not a whole number from 0 to 2^64 - 1")
    return int(_digits(value, 1, 16), 16)


HexHash = Annotated[bytes, BeforeValidator(_hash)]
"""Exactly 64 hex digits, with or without 0x."""
HexTarget = Annotated[int, BeforeValidator(_target)]
"""A big-endian target above zero, with or without 0x. It may lack its leading zeros."""
NoncePrefix = Annotated[str, BeforeValidator(_prefix)]
"""The leading hex digits of a miner's nonces, in lower case. Their count may be odd, or zero."""
Quantity = Annotated[int, BeforeValidator(_quantity)]
"""A 64-bit number, given as a JSON number or as hex text."""


def random_nonces() -> range:
    """Choose the nonces to search at a pool or node that gives no prefix.

    Every miner there gets the same header, so each must start at a place of its own. Choose once
    for each source: the scheduler knows resent work only by its header and its first nonce.
    """
    start = secrets.randbelow(2**64 - RANDOM_NONCES)
    return range(start, start + RANDOM_NONCES)


def nonces_for(prefix: str, without_prefix: range) -> range:
    """Return the nonces that begin with these hex digits, or `without_prefix` if there are none."""
    if not prefix:
        return without_prefix
    count = 16 ** (NONCE_DIGITS - len(prefix))
    start = int(prefix, 16) * count
    return range(start, start + count)


def nonce_digits(nonce: int) -> str:
    """Spell a nonce as pools do: 16 hex digits, the most significant first."""
    return f"{nonce:0{NONCE_DIGITS}x}"
