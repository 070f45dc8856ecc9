"""The registry of algorithms.

Each folder that is listed here has these parts:

- `FAMILIES`, in the package itself, gives its names, parameters and reference hashes.
- `COINS`, beside it, lists the coins that they mine.
- `SEARCH`, in its `opencl` module, runs its kernels. Only a device process imports that module.
- `OPTIONS`, in its `options` module, lists its own settings and flags, if it has any.
"""

import importlib
import re
from dataclasses import replace
from typing import Any

from poolclient.algorithms.coin import Coin, spelling_of
from poolclient.algorithms.family import Family
from poolclient.algorithms.unsupported_coins import CAUSES, SEVERAL_ALGORITHMS
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.model.job import HashResult, Share
from poolclient.model.text import did_you_mean, printable

FOLDERS = (
    "scrypt",
    "sha256d",
    "scrypt_chacha",
    "whirlpoolx",
    "bismuth",
    "cryptonight",
    "kawpow",
    "ethash",
    "autolykos",
)

_PACKAGES = [importlib.import_module(f"{__name__}.{folder}") for folder in FOLDERS]
FAMILIES: dict[str, Family[Any]] = {
    family.name: family for package in _PACKAGES for family in package.FAMILIES
}
NAMES = ", ".join(family.usage for family in FAMILIES.values())
EVERY_NAME = [name for family in FAMILIES.values() for name in family.member_names]
COINS: list[Coin] = sorted(
    (coin for package in _PACKAGES for coin in package.COINS), key=lambda coin: coin.name.lower()
)
_COIN_BY_SPELLING = {spelling: coin for coin in COINS for spelling in coin.spellings}


class UnknownCoinError(UsageError):
    """The name alone does not say which algorithm to mine, nor that none of ours would do."""


def parse_algorithm(text: str) -> Algorithm:
    """Return the algorithm with this name or alias, or that of this coin. Raises UsageError."""
    if algorithm := _find_algorithm(text):
        return algorithm
    name, colon, parameter = text.strip().lower().partition(":")
    if coin := _find_coin(name):
        if colon:
            return parse_algorithm(f"{coin.algorithm}:{parameter}")
        return algorithm_for(coin)
    for family in FAMILIES.values():
        name = family.abbreviate(name)
    suggestion = did_you_mean(name, [*FAMILIES, *EVERY_NAME])
    raise UsageError(f"unknown algorithm '{printable(text, 80)}'{suggestion}; known are {NAMES}")


def parse_coin(text: str) -> Coin:
    """Return the coin with this name or ticker. Raises UsageError with the cause."""
    if coin := _find_coin(text):
        return coin
    shown = printable(text, 80)
    if algorithm := _find_algorithm(spelling_of(text)):
        raise UnknownCoinError(f"'{shown}' is an algorithm and not a coin; write -a {algorithm}")
    if spelling_of(text) in SEVERAL_ALGORITHMS:
        raise UnknownCoinError(f"'{shown}' has several algorithms; name one of them with -a")
    # Tickers are not suggested, because one that differs by a letter is another coin.
    suggestion = did_you_mean(text.strip(), [coin.name.lower() for coin in COINS])
    raise UnknownCoinError(
        f"unknown coin '{shown}'{suggestion}; see 'poolclient coins', or name the algorithm with -a"
    )


def algorithm_for(coin: Coin) -> Algorithm:
    parameters: dict[str, Any] = {**coin.parameters}
    return replace(parse_algorithm(coin.algorithm), **parameters)


def _find_algorithm(text: str) -> Algorithm | None:
    found = (family.find(text.strip().lower()) for family in FAMILIES.values())
    return next(filter(None, found), None)


def _find_coin(text: str) -> Coin | None:
    """Return the coin, or None if it is unknown. Raises UsageError if it cannot be mined."""
    if several := re.fullmatch(r"\s*([\w/-]{1,40})[+;][\w/+;-]{1,80}\s*", text):
        raise UsageError(
            f"'{text}' is dual mining, and a device mines one algorithm here: "
            f"write {several[1]} alone, and leave out the second coin's pool and login"
        )
    name = spelling_of(text)
    if name in CAUSES:
        raise UsageError(f"'{printable(text, 80)}' cannot be mined: {CAUSES[name]}")
    return _COIN_BY_SPELLING.get(name)


def family_of(algorithm: Algorithm) -> Family[Algorithm]:
    return FAMILIES[algorithm.family]


def for_input(algorithm: Algorithm, data: bytes) -> Algorithm:
    """Return the algorithm with every parameter that depends on the header read from it."""
    return family_of(algorithm).for_input(algorithm, data)


def reference_result(algorithm: Algorithm, data: bytes) -> HashResult:
    """Hash on the host, with code that shares only constants with the kernels."""
    return family_of(algorithm).hash(for_input(algorithm, data), data)


def reference_hash(algorithm: Algorithm, data: bytes) -> bytes:
    return reference_result(algorithm, data).digest


def block_id(share: Share) -> str | None:
    """Return the id of the block that a share solves, or None if it solves none."""
    if not share.is_block:
        return None
    return family_of(share.job.algorithm).block_id(share.header, share.digest)


def is_quick(algorithm: Algorithm, data: bytes) -> bool:
    """Tell whether the reference hash of `data` is quick enough to try as a guessed algorithm."""
    return family_of(algorithm).is_quick(for_input(algorithm, data))


def alternatives(algorithm: Algorithm, data: bytes, height: int | None) -> list[Algorithm]:
    """List the other quick algorithms that accept `data`, in case the wrong one was chosen."""
    chosen, kind = for_input(algorithm, data), family_of(algorithm).input_kind
    members = [
        member
        for family in FAMILIES.values()
        if family.input_kind == kind and len(data) in family.input_sizes
        for member in family.likely_members()
        if member.name != chosen.name and is_quick(member, data)
    ]
    return [each for each in members if height is not None or not each.needs_height]
