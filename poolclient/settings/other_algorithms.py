"""Reads the algorithm from another miner's file, where several keys may each name a part of it.

The most specific key wins. A full name such as `cn/gpu` wins over a `variant` or `nfactor` key, and
a scrypt variant wins over the bare `scrypt` switch. Keys that contradict each other are named in an
error.
"""

import contextlib
import re

from poolclient.algorithms import parse_algorithm
from poolclient.algorithms.coin import spelling_of
from poolclient.algorithms.cryptonight.variants import find_variant, is_family_name
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.settings.dialects import KERNELS, algorithm_of, is_kind_of_scrypt
from poolclient.settings.given import Given
from poolclient.settings.json_table import Table, Text

NAME_KEYS = ("algo", "algorithm", "pool-algorithm", "currency")
KERNEL_KEYS = ("kernel", "pool-kernel")
SWITCHES = ("scrypt-chacha", "scrypt-jane", "nscrypt", "neoscrypt", "scrypt")


def read_algorithm(table: Table, inherited: Text | None, remarks: list[str]) -> Text | None:
    """Return the algorithm that the table names, or None if it leaves that to `inherited`."""
    own = _named(table, remarks)
    base = own or inherited
    if base is None or _canonical(base).partition(":")[0] == "scrypt":
        own = _with_nfactor(table, own, remarks)
    if own is not None:
        own = Given(_translated(own), own.origin)
    return _with_variant(table, own or inherited, remarks) or own


def read_coin(table: Table, algorithm: Text | None, remarks: list[str]) -> Text | None:
    """Return the coin that the table names, unless the file names an algorithm for it too."""
    coin = table.text("coin")
    if coin is None or not coin.value:
        return None
    if algorithm is None:
        return coin
    if _canonical(Given(spelling_of(coin.value), coin.origin)) != _canonical(algorithm):
        remarks.append(f"{coin.origin} is ignored, because another key names the algorithm")
    return None


def _named(table: Table, remarks: list[str]) -> Text | None:
    """Return the algorithm on which the table's name keys, switches and kernel keys agree."""
    names = [name for name in map(table.text, NAME_KEYS) if name and name.value]
    claims = names + [Given(key, table.origin(key)) for key in SWITCHES if table.switch(key)]
    for kernel in (each for each in map(table.text, KERNEL_KEYS) if each and each.value):
        if not claims or _names_a_hash(kernel, beside_a_name=bool(names)):
            claims.append(kernel)
        elif _canonical(kernel) not in map(_canonical, claims):
            remarks.append(f"{kernel.origin} is ignored, because another key names the algorithm")
    if any(is_kind_of_scrypt(_canonical(claim)) for claim in claims):
        claims = [claim for claim in claims if _canonical(claim) != "scrypt"]
    for other in claims[1:]:
        if _canonical(other) != _canonical(claims[0]):
            raise UsageError(
                f"{claims[0].origin} means {_canonical(claims[0])}, but {other.origin} means "
                f"{_canonical(other)}; remove the one that is wrong"
            )
    return claims[0] if claims else None


def _names_a_hash(kernel: Text, beside_a_name: bool) -> bool:
    """Tell whether a `kernel` key names the algorithm, and not just an implementation of it.

    `beside_a_name` says whether the table also has a key such as `algorithm`.
    """
    if _is_cgminer_kernel(kernel):
        return is_kind_of_scrypt(_canonical(kernel))
    return _parsed(kernel) is not None or not beside_a_name


def _is_cgminer_kernel(text: Text) -> bool:
    return text.value.lower().split(",")[0].strip() in KERNELS


def _translated(text: Text) -> str:
    try:
        return algorithm_of(text.value)
    except UsageError as error:
        raise UsageError(f"{text.origin}: {error}") from None


def _parsed(text: Text) -> Algorithm | None:
    name = _translated(text)
    with contextlib.suppress(UsageError):
        return parse_algorithm(name)
    return None


def _canonical(text: Text) -> str:
    return str(_parsed(text) or text.value)


def _with_nfactor(table: Table, own: Text | None, remarks: list[str]) -> Text | None:
    """Apply sgminer's `nfactor` key, which sets scrypt's N unless the name already fixes N."""
    nfactor = table.text("nfactor", "pool-nfactor")
    if nfactor is None:
        return own
    if not re.fullmatch(r"\s*[0-9]{1,2}\s*", nfactor.value):
        raise UsageError(f"{nfactor.origin}: must be a whole number, such as 10")
    sized = Given(f"scrypt:{2 ** int(nfactor.value)}", nfactor.origin)
    if own is None or _is_cgminer_kernel(own) or _canonical(own) == "scrypt":
        return sized
    if _canonical(own) != _canonical(sized):
        remarks.append(f"{nfactor.origin} is ignored, because {own.value} is a full name")
    return own


def _with_variant(table: Table, named: Text | None, remarks: list[str]) -> Text | None:
    """Return the name with early xmrig's separate `variant` key applied.

    Returns None if the table has no such key, or if the key is ignored.
    """
    variant = table.text("variant")
    if variant is None:
        return None
    name = named.value if named else "cryptonight"
    is_automatic = variant.value in ("-1", "auto")
    if not is_family_name(name):
        implied = find_variant(f"{name.partition('/')[0]}/{variant.value}")
        if not is_automatic and (implied is None or implied != find_variant(name)):
            remarks.append(f"{variant.origin} is ignored, because {name} is a full name")
        return None
    if is_automatic:
        remarks.append(f"{variant.origin} cannot be automatic here; name the variant in algo")
        return None
    return Given(f"{name}/{variant.value}", variant.origin)
