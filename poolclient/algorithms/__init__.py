"""The registry of hash families: their names, parameters and reference hashes."""

import re

from poolclient.algorithms import cryptonight
from poolclient.algorithms.bismuth import Bismuth, BismuthLegacy
from poolclient.algorithms.chacha import ScryptChacha
from poolclient.algorithms.cryptonight.variants import VARIANTS
from poolclient.algorithms.family import Family
from poolclient.algorithms.scrypt import Scrypt
from poolclient.algorithms.sha256d import Sha256d
from poolclient.algorithms.whirlpoolx import WhirlpoolX
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import UsageError
from poolclient.core.job import Share
from poolclient.core.text import did_you_mean

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Scrypt(),
        Sha256d(),
        ScryptChacha(),
        WhirlpoolX(),
        Bismuth(),
        BismuthLegacy(),
        cryptonight.CryptoNight(),
    )
}
NAMES = ", ".join(
    ("scrypt[:N], sha256d, scrypt-chacha[:NFACTOR], whirlpoolx, bismuth, bismuth-legacy", *VARIANTS)
)
EVERY_NAME = [*(name for name in FAMILIES if name != "cryptonight"), *VARIANTS]
LARGEST_QUICK_N = 2**16
"""A ROMix hash with a larger N takes the host more than a few hundredths of a second."""
_ALIASES = {alias: name for family in FAMILIES.values() for alias, name in family.aliases.items()}


def parse_algorithm(text: str) -> Algorithm:
    if variant := cryptonight.named(text):
        return variant
    name, colon, parameter = text.strip().lower().partition(":")
    name, colon, parameter = f"{_ALIASES.get(name, name)}{colon}{parameter}".partition(":")
    if cryptonight.RANDOMX.fullmatch(name):
        raise UsageError(f"'{text}' cannot be mined: {cryptonight.MONERO_LEFT}")
    if name not in FAMILIES:
        suggestion = did_you_mean(re.sub("^cryptonight(?=.)", "cn", name), [*FAMILIES, *VARIANTS])
        raise UsageError(f"unknown algorithm '{text}'{suggestion}; known are {NAMES}")
    return FAMILIES[name].resolve(parameter if colon else None)


def family_of(algorithm: Algorithm) -> Family:
    return FAMILIES[algorithm.family]


def for_input(algorithm: Algorithm, data: bytes) -> Algorithm:
    return family_of(algorithm).for_input(algorithm, data)


def reference_hash(algorithm: Algorithm, data: bytes) -> bytes:
    return family_of(algorithm).digest(for_input(algorithm, data), data)


def block_id(share: Share) -> str | None:
    """Return the id of the block that a share solves, or None if it solves none."""
    if not share.is_block:
        return None
    return family_of(share.job.algorithm).block_id(share.header, share.digest)


def is_quick(algorithm: Algorithm, data: bytes) -> bool:
    """Tell whether the host can afford to hash `data` just to see what comes out."""
    return for_input(algorithm, data).n <= LARGEST_QUICK_N


def alternatives(algorithm: Algorithm, data: bytes, height: int | None) -> list[Algorithm]:
    """List the other quick algorithms that could have been meant for `data`."""
    chosen, kind = for_input(algorithm, data), family_of(algorithm).input_kind
    members = [
        member
        for family in FAMILIES.values()
        if family.input_kind == kind and len(data) in family.input_sizes
        for member in family.likely_members()
        if member.name != chosen.name and is_quick(member, data)
    ]
    return [each for each in members if height is not None or not cryptonight.needs_height(each)]
