"""The small languages inside settings: pool URLs, addresses and device selections."""

import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote

from poolclient.core.errors import UsageError
from poolclient.core.text import did_you_mean

Selection = tuple[int | Literal["gpu", "cpu"], ...]

PLAIN_SCHEMES = ("stratum+tcp", "stratum", "tcp")
TLS_SCHEMES = ("stratum+ssl", "stratum+tls", "stratum+tcps", "ssl", "tls")

_ADDRESS = re.compile(
    r"(?: \[ (?P<ipv6> [0-9A-Fa-f]* : [0-9A-Fa-f:.]+ (?:%\w+)? ) \]"
    r"  | (?P<name> (?: [\w-]{1,63} \. )* [\w-]{1,63} \.? ) )"
    r"(?: : (?P<port> .* ) )?",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class PoolUrl:
    address: Address
    tls: bool = False
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    extranonce_subscribe: bool = False

    def __str__(self) -> str:
        """Without the login, so that it is safe to show."""
        return f"{(TLS_SCHEMES if self.tls else PLAIN_SCHEMES)[0]}://{self.address}"


def parse_address(text: str, lowest_port: int = 1) -> Address:
    match = _ADDRESS.fullmatch(text)
    if match is None or (text.count(":") > 1 and not match["ipv6"]):
        raise UsageError(f"'{text}' is not HOST:PORT (an IPv6 address goes in brackets)")
    port = match["port"]
    if not port:
        raise UsageError(f"'{text}' has no port; write it as HOST:PORT")
    if not re.fullmatch("[0-9]{1,5}", port) or not lowest_port <= int(port) <= 65535:
        raise UsageError(f"the port in '{text}' must be a number from {lowest_port} to 65535")
    return Address(match["ipv6"] or match["name"], int(port))


def parse_listen(text: str) -> Address:
    """A port alone means loopback, and port 0 means any that is free."""
    text = text.strip().removeprefix("http://").removesuffix("/")
    if re.fullmatch(":?[0-9]+", text):
        text = f"127.0.0.1:{text.removeprefix(':')}"
    return parse_address(text, lowest_port=0)


def parse_pool_url(text: str) -> PoolUrl:
    """No error repeats the part before the last @, where a password may stand."""
    scheme, rest = "stratum+tcp", text.strip()
    if match := re.fullmatch(r"([\w+.-]*)://(.*)", rest, re.DOTALL):
        scheme, rest = match[1].lower(), match[2]
    if scheme not in PLAIN_SCHEMES + TLS_SCHEMES:
        suggestion = did_you_mean(scheme, PLAIN_SCHEMES + TLS_SCHEMES)
        raise UsageError(
            f"unknown URL scheme '{scheme}'{suggestion}; use stratum+tcp:// or stratum+ssl://"
        )
    login, _, rest = rest.rpartition("@")
    user, colon, password = login.partition(":")
    place, _, fragment = rest.partition("#")
    if fragment.lower() not in ("", "xnsub"):
        raise UsageError(f"unknown URL option '#{fragment}'; the only one is #xnsub")
    return PoolUrl(
        address=parse_address(place.removesuffix("/")),
        tls=scheme in TLS_SCHEMES,
        user=unquote(user) or None,
        password=unquote(password) if colon else None,
        extranonce_subscribe=bool(fragment),
    )


def parse_selection(text: str) -> Selection:
    def parse(word: str) -> int | Literal["gpu", "cpu"]:
        if word in ("gpu", "cpu"):
            return "gpu" if word == "gpu" else "cpu"
        if re.fullmatch("[0-9]{1,4}", word):
            return int(word)
        raise UsageError(f"a device is a number, 'gpu' or 'cpu', not '{word}'")

    return tuple(parse(word) for word in text.lower().replace(",", " ").split())


def parse_name(text: str) -> str:
    """An instance's name, fit to stand in a file name or a topic."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text):
        raise UsageError(f"a name is up to 64 letters, digits, '_', '.' and '-', not '{text}'")
    return text
