"""Translates other miners' algorithm names, URLs, switches, limits and hours into poolclient's.

The readers of other miners' files and of their flags both use these functions.
"""

import contextlib
import re

from poolclient.algorithms import parse_algorithm
from poolclient.config.pool import EthashDialect
from poolclient.model.errors import UsageError
from poolclient.protocols.registry import SCHEMES
from poolclient.settings.given import Given
from poolclient.settings.urls import split_proxy

KERNELS = {
    **dict.fromkeys(("ckolivas", "alexkarnew", "alexkarold", "bufius", "psw", "zuikkis"), "scrypt"),
    **dict.fromkeys(("diablo", "poclbm", "phatk", "diakgcn"), "sha256d"),
    **dict.fromkeys(
        ("nscrypt", "adaptive-n-factor", "adaptive-nfactor", "adaptive-nscrypt"), "scrypt:2048"
    ),
}
SWITCH_WORDS = {
    **dict.fromkeys(("on", "true", "yes", "1"), True),
    **dict.fromkeys(("off", "false", "no", "0"), False),
}
_PROXY, _NICEHASH = EthashDialect.ETH_PROXY, EthashDialect.ETHEREUM_STRATUM
_TEAMREDMINER = {"ethproxy": _PROXY, "nicehash": _NICEHASH, "stratum": EthashDialect.PLAIN}
DIALECTS = {
    "ethstratum": {"ethproxy": _PROXY, "ethv1": _NICEHASH},
    "esm": {"0": _PROXY, "1": _NICEHASH, "2": _NICEHASH},
    "eth-stratum-mode": _TEAMREDMINER,
    "eth-stratum": _TEAMREDMINER,
}
"""For each flag or key that names an Ethash pool's dialect, this gives its words' meanings."""


def is_on(switch: Given[str]) -> bool:
    """Read a switch's value. The error does not quote it, because it may be a stray password."""
    if (meaning := SWITCH_WORDS.get(switch.value.strip().lower())) is None:
        raise UsageError(f"{switch.origin}: must be true or false, or on or off")
    return meaning


def dialect_of(key: str, word: Given[str]) -> EthashDialect:
    if dialect := DIALECTS[key].get(word.value.strip().lower()):
        return dialect
    raise UsageError(f"{word.origin}: must be one of {', '.join(DIALECTS[key])}")


def period_between(start: Given[str], stop: Given[str]) -> str:
    """Return the period of a schedule that cgminer's two times, on a 24-hour clock, stand for."""
    times = []
    for time in (start, stop):
        if not (match := re.fullmatch("([0-9]{1,2}):([0-9]{2})", time.value.strip())):
            raise UsageError(f"{time.origin}: must be a time as HH:MM, such as 23:00")
        times.append(f"{match[1]:0>2}:{match[2]}")
    return "-".join(times)


def algorithm_of(kernels: str) -> str:
    """Return the one algorithm that a list of kernel names stands for.

    cgminer and its forks name a kernel for each card. Raises UsageError unless the list names
    exactly one algorithm.
    """
    names = {KERNELS.get(name, name) for name in kernels.lower().replace(",", " ").split()}
    if len(names) != 1:
        raise UsageError(f"'{kernels}' is not one algorithm; run an instance for each")
    return names.pop()


def is_kind_of_scrypt(name: str) -> bool:
    """Tell whether a name is a scrypt variant, such as scrypt-chacha, and not plain `scrypt`.

    cgminer's forks set their `scrypt` switch together with the name of such a variant.
    """
    with contextlib.suppress(UsageError):
        algorithm = parse_algorithm(name)
        return algorithm.family.startswith("scrypt") and algorithm.name != "scrypt"
    return False


def rescheme(url: str, *, tls: bool = False, daemon: bool = False) -> str:
    """Return the URL with the scheme that xmrig's `tls` and `daemon` switches stand for."""
    proxy, url = split_proxy(url)
    return proxy + _with_scheme(url, tls, daemon)


def _with_scheme(url: str, tls: bool, daemon: bool) -> str:
    scheme, _, rest = url.partition("://") if "://" in url else ("", "", url)
    scheme = scheme.lower()
    daemon = daemon or scheme.startswith("daemon+")
    scheme = scheme.removeprefix("daemon+")
    if not (tls or daemon) or scheme not in ("", *SCHEMES):
        return url
    tls = tls or (scheme in SCHEMES and SCHEMES[scheme].tls)
    if daemon or scheme.startswith("http"):
        return f"https://{rest}" if tls else f"http://{rest}"
    return f"stratum+ssl://{rest}"


def with_port(url: str, port: Given[str]) -> str:
    """Add a port that was given apart from its URL. Raises UsageError if the URL has another."""
    number = port.value.strip()
    if not re.fullmatch("[0-9]{1,5}", number):
        raise UsageError(f"{port.origin}: must be a number from 1 to 65535")
    proxy, url = split_proxy(url)
    parts = re.fullmatch(r"(?s)((?:[\w+.-]*://)?(?:.*@)?(?:\[.*?\]|[^:/#]*))(:[^/#]*)?(.*)", url)
    assert parts
    up_to_the_host, own_port, rest = parts.groups()
    if own_port not in (None, f":{number}"):
        raise UsageError(f"{port.origin} is {number}, but the pool's URL has a port of its own")
    return f"{proxy}{up_to_the_host}:{number}{rest}"


def lowest(limits: str) -> str:
    """Reduce a list of temperature limits, one for each card, to its lowest limit.

    cgminer and its forks take such a list, in which 0 means no limit, while poolclient has one
    limit for all cards. The result is "0" if no card has a limit. Text that is not a list is
    returned unchanged.

    Rigel skips a card with _, and writes the core's limit as tc[RESUME-STOP], beside the memory's.
    """
    limits = re.sub(r"(tc\[[0-9_]+-([0-9]+)\]|tm\[[0-9_]+-[0-9]+\])+", _core_limit, limits)
    limits = re.sub(r"(?<![^,])[_*](?![^,])", "0", limits)
    if not re.fullmatch(r"([0-9]{2,3}|0)(, *([0-9]{2,3}|0))*,?", limits.strip()):
        return limits
    degrees = [int(digits) for digits in re.findall("[0-9]+", limits)]
    return str(min((limit for limit in degrees if limit != 0), default=0))


def _core_limit(ranges: re.Match[str]) -> str:
    return ranges[2] or "0"
