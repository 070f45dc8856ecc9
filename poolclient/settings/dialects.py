"""Translates other miners' algorithm names, pool URLs and temperature lists into poolclient's.

The readers of other miners' files and of their flags both use these functions.
"""

import contextlib
import re

from poolclient.algorithms import parse_algorithm
from poolclient.model.errors import UsageError
from poolclient.protocols.registry import SCHEMES
from poolclient.settings.urls import split_proxy

KERNELS = {
    **dict.fromkeys(("ckolivas", "alexkarnew", "alexkarold", "bufius", "psw", "zuikkis"), "scrypt"),
    **dict.fromkeys(("diablo", "poclbm", "phatk", "diakgcn"), "sha256d"),
    **dict.fromkeys(
        ("nscrypt", "adaptive-n-factor", "adaptive-nfactor", "adaptive-nscrypt"), "scrypt:2048"
    ),
}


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


def lowest(limits: str) -> str:
    """Reduce a list of temperature limits, one for each card, to its lowest limit.

    cgminer and its forks take such a list, in which 0 means no limit, while poolclient has one
    limit for all cards. The result is "0" if no card has a limit. Text that is not a list is
    returned unchanged.
    """
    if not re.fullmatch(r"([0-9]{2,3}|0)(, *([0-9]{2,3}|0))*,?", limits.strip()):
        return limits
    degrees = [int(digits) for digits in re.findall("[0-9]+", limits)]
    return str(min((limit for limit in degrees if limit != 0), default=0))
