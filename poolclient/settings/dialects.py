"""Other miners' words for algorithms and addresses, in ours. Their files and flags share them."""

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
    """cgminer's family names a kernel for each card."""
    names = {KERNELS.get(name, name) for name in kernels.lower().replace(",", " ").split()}
    if len(names) != 1:
        raise UsageError(f"'{kernels}' is not one algorithm; run an instance for each")
    return names.pop()


def is_kind_of_scrypt(name: str) -> bool:
    """Tell whether a name says more than `scrypt`, which cgminer's family sets beside it."""
    with contextlib.suppress(UsageError):
        algorithm = parse_algorithm(name)
        return algorithm.family.startswith("scrypt") and algorithm.name != "scrypt"
    return False


def rescheme(url: str, *, tls: bool = False, daemon: bool = False) -> str:
    """xmrig says with switches what a scheme says here."""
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
    """cgminer's family takes a temperature for each card, or 0 for none. Here one serves all."""
    if not re.fullmatch(r"([0-9]{2,3}|0)(, *([0-9]{2,3}|0))+,?|[0-9]{2,3},", limits.strip()):
        return limits
    return str(min(filter(None, map(int, re.findall("[0-9]+", limits))), default=0))
