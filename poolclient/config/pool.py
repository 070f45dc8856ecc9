"""The resolved settings of one pool, and the masking of its secrets in text."""

import base64
import contextlib
import html
import json
import logging
import re
import urllib.parse
from dataclasses import dataclass, field, replace
from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from typing import Self

from poolclient.config.url import PoolUrl
from poolclient.config.values import ProxyUrl
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo, Selection
from poolclient.model.text import printable

log = logging.getLogger(__name__)

DEFAULT_PASSWORD = "x"
LONGEST_COOKIE = 4096
SHORTEST_SECRET = 4
"""A shorter password, such as "x", is a placeholder. Masking it would garble the log."""


class Redirects(StrEnum):
    """Which hosts a pool may redirect the miner to."""

    NONE = "none"
    SAME_HOST = "same-host"
    ANY = "any"


class EthashDialect(StrEnum):
    """The protocol of an Ethash pool. With AUTO, each of the others is tried in turn."""

    AUTO = "auto"
    ETH_PROXY = "eth-proxy"
    ETHEREUM_STRATUM = "ethereum-stratum"
    PLAIN = "plain"


@dataclass(frozen=True)
class Pool:
    """Everything that is needed to connect to one pool or node, with every default applied."""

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
    dialect: EthashDialect = EthashDialect.AUTO
    report_hashrate: bool = True
    version_rolling: bool = False
    devices: Selection = ()
    """The devices that may mine this pool. An empty selection allows every device."""

    @property
    def beneficiary(self) -> str:
        return self.payout or ("the node's wallet" if self.url.scheme.is_node else self.user)

    def is_open_to(self, device: DeviceInfo) -> bool:
        return device.is_among(self.devices)

    def with_worker_in_user(self, worker: str) -> Self:
        """Return the pool with USER.WORKER as its user, unless the user names a worker already."""
        account, _, named = self.user.partition(".")
        if not account:
            return self
        if "@" in account:  # The dots belong to an email address.
            is_named = self.user.endswith(f".{worker}")
            return self if is_named else replace(self, user=f"{self.user}.{worker}")
        if not named:
            return replace(self, user=f"{account}.{worker}")
        # Some pools take an email address or a referral code after the worker's name.
        if worker not in (named, re.split("[/#]", named)[0]):
            log.warning("%s: the worker '%s' is ignored, as the user names one", self.url, worker)
        return self

    def rpc_login(self) -> bytes:
        """Return USER:PASSWORD for a node. Raises OSError if the cookie cannot be read.

        The cookie is read each time, because a node writes a new one whenever it starts.
        """
        if self.cookie_file is None:
            return f"{self.user}:{self.password}".encode(errors="surrogateescape")
        with self.cookie_file.open("rb") as file:
            return file.readline(LONGEST_COOKIE).strip()

    def mask(self, text: str) -> str:
        """Replace every secret that is sent to this pool by ***.

        Call this before truncating the text, because a truncated secret would not be recognised.
        """
        spellings = {spelling for secret in self._secrets() for spelling in _spellings(secret)}
        for spelling in sorted(spellings, key=len, reverse=True):
            text = text.replace(spelling, "***")
        return text

    def quote(self, text: str, limit: int = 300) -> str:
        """Make text from this pool safe to show, even if it repeats a secret."""
        return printable(self.mask(text), limit)

    def _secrets(self) -> list[str]:
        secrets = [self.password, self.url.path]
        if self.url.scheme.is_node:
            with contextlib.suppress(OSError):
                login = self.rpc_login()
                secrets.append(base64.b64encode(login).decode().rstrip("="))
                secrets.append(login.partition(b":")[2].decode(errors="replace"))
        return [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]


def _spellings(secret: str) -> set[str]:
    """List the ways in which JSON, Python, a web page or a URL would repeat a secret."""
    in_json = {json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
    with_escaped_slashes = {spelling.replace("/", r"\/") for spelling in in_json}
    in_a_url = urllib.parse.quote(secret, safe="", errors="replace")
    others = {secret, repr(secret)[1:-1], html.escape(secret), in_a_url}
    return in_json | with_escaped_slashes | others
