"""Parses setting values: addresses, proxies, fingerprints, device selections and names."""

import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote

from poolclient.model.device import Selection
from poolclient.model.errors import UsageError

_ADDRESS = re.compile(
    r"(?: \[ (?P<ipv6> [0-9A-Fa-f]* : [0-9A-Fa-f:.]+ (?:%\w+)? ) \]"
    r"  | (?P<name> (?: [\w-]{1,63} \. )* [\w-]{1,63} \.? ) )"
    r"(?: : (?P<port> .* ) )?",
    re.VERBOSE,
)
ADDRESS_FAULTS = {
    r"^(:[^:]*)?$": "the host is missing",
    r"^\[[^\]]*$": "its closing bracket is missing",
    r"^\[": "brackets are for an IPv6 address, and a colon and the port follow them",
    r"::|^([0-9A-Fa-f]{1,4}:){7}": "an IPv6 address goes in brackets",
    r"[,;]": "a colon goes before the port, and each pool needs a URL of its own",
    r"\s": "it has a space in it",
    r":.*:": "a login goes in front, as USER:PASSWORD@HOST:PORT",
    r"^\.|\.\.": "the name has a dot too many",
    r"[\w-]{64}": "a part of the name is longer than 63 characters",
}
"""The first pattern that a malformed address matches gives the cause."""


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class ProxyUrl:
    address: Address
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"socks5://{self.address}"


def parse_address(text: str, lowest_port: int = 1, default_port: int | None = None) -> Address:
    """Parse HOST:PORT, or raise UsageError with the cause.

    No error quotes what follows the port's digits, which may be a misplaced password.
    """
    safe = re.match(r"(\[.*?\]|[^:/]*)(:\d{0,5})?", text)
    shown = safe[0] + "..." if safe and safe[0] != text else text
    match = _ADDRESS.fullmatch(text)
    host = (match["ipv6"] or match["name"]) if match else ""
    if match is None or not _is_host(host):
        raise UsageError(f"'{shown}' is not HOST:PORT ({_fault_in_address(text)})")
    port = match["port"] or str(default_port or "")
    if not port:
        raise UsageError(f"'{shown}' has no port; write it as HOST:PORT")
    if not re.fullmatch("[0-9]{1,5}", port) or not lowest_port <= int(port) <= 65535:
        why = f" ({_fault_in_address(text)})" if not re.fullmatch(r"-?\w*", port) else ""
        raise UsageError(f"'{shown}' must end in a port from {lowest_port} to 65535{why}")
    return Address(host, int(port))


def _fault_in_address(text: str) -> str:
    causes = (cause for pattern, cause in ADDRESS_FAULTS.items() if re.search(pattern, text))
    return next(causes, "it has a character that belongs in neither")


def _is_host(name: str) -> bool:
    try:
        return bool(name.encode("idna"))
    except UnicodeError:
        return False


def parse_listen(text: str) -> Address:
    """Parse an address to listen on. A port alone means loopback, and port 0 any free port."""
    text = text.strip().removeprefix("http://").removesuffix("/")
    if re.fullmatch(":?[0-9]+", text):
        text = f"127.0.0.1:{text.removeprefix(':')}"
    return parse_address(text, lowest_port=0)


def parse_proxy(text: str) -> ProxyUrl:
    match = re.fullmatch(r"(?:([\w+.-]*)://)?(?:(.*)@)?(.*?)/?", text.strip(), re.DOTALL)
    assert match
    if (match[1] or "socks5").lower() not in ("socks5", "socks5h"):
        raise UsageError(f"a proxy must be socks5://, not {match[1]}://")
    user, _, password = map(unquote, (match[2] or "").partition(":"))
    if bool(user) != bool(password) or not re.fullmatch("[ -~]{0,255}", user + password):
        raise UsageError("a proxy's login is USER:PASSWORD, in up to 255 ASCII characters")
    return ProxyUrl(parse_address(match[3], default_port=1080), user or None, password or None)


def parse_fingerprint(text: str) -> bytes:
    """Parse a certificate's SHA-256 as openssl, a browser or another miner prints it."""
    digits = re.sub(r"(?i)^sha-?256( fingerprint)?[=:]|[\s:]", "", text.strip())
    if not re.fullmatch("[0-9a-fA-F]{64}", digits):
        raise UsageError(f"a certificate's SHA-256 has 64 hex digits, which '{text}' has not")
    return bytes.fromhex(digits)


def parse_selection(text: str) -> Selection:
    def parse(word: str) -> int | Literal["gpu", "cpu"]:
        if word in ("gpu", "cpu"):
            return "gpu" if word == "gpu" else "cpu"
        if re.fullmatch("[0-9]{1,4}", word):
            return int(word)
        raise UsageError(f"a device is a number, 'gpu' or 'cpu', not '{word}'")

    return tuple(parse(word) for word in text.lower().replace(",", " ").split())


def parse_name(text: str) -> str:
    """Return an instance's name, after checking that it is safe in a file name or an MQTT topic."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text):
        raise UsageError(f"a name is up to 64 letters, digits, '_', '.' and '-', not '{text}'")
    return text
