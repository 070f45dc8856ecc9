"""One pool, as its source sees it."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from pathlib import Path

from poolclient.algorithms import cryptonight
from poolclient.config.values import PoolUrl, ProxyUrl, Transport
from poolclient.core.algorithm import Algorithm
from poolclient.core.text import printable

DEFAULT_PASSWORD = "x"
SHORTEST_SECRET = 4
"""Shorter passwords are placeholders, and hiding every x would garble the log."""


class Redirects(StrEnum):
    """Where a pool may send us."""

    NONE = "none"
    SAME_HOST = "same-host"
    ANY = "any"


def transport_for(algorithm: Algorithm) -> Transport:
    """How this algorithm's pools are spoken to."""
    return Transport.BISMUTH if algorithm.family.startswith("bismuth") else Transport.STRATUM


@dataclass(frozen=True)
class Pool:
    """All that a source needs, with every default applied."""

    url: PoolUrl
    algorithm: Algorithm
    user: str
    password: str = field(default=DEFAULT_PASSWORD, repr=False)
    extranonce_subscribe: bool = False
    payout: str | None = None
    cookie_file: Path | None = None
    tls_ca_file: Path | None = None
    tls_fingerprint: bytes | None = None
    proxy: ProxyUrl | None = None
    redirects: Redirects = Redirects.SAME_HOST
    silence: float = 300
    difficulty_multiplier: Fraction = Fraction(1)
    immediate_difficulty: bool = False
    suggest_difficulty: Fraction | None = None
    nicehash: bool = False
    keepalive: bool = False
    rig_id: str = ""

    @property
    def is_cryptonote(self) -> bool:
        return self.algorithm.family == cryptonight.FAMILY

    @property
    def beneficiary(self) -> str:
        if self.url.transport is Transport.STRATUM:
            return self.user
        return self.payout or "the node's wallet"

    def quote(self, text: str, limit: int = 300) -> str:
        """Text from this pool, made safe to show even if it repeats the password."""
        if len(self.password) >= SHORTEST_SECRET:
            for spelling in (self.password, json.dumps(self.password)[1:-1]):
                text = text.replace(spelling, "***")
        return printable(text, limit)
