"""The registry of hash families: their names, parameters and reference hashes."""

from poolclient.algorithms.family import Family
from poolclient.algorithms.scrypt import Scrypt
from poolclient.algorithms.sha256d import Sha256d
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import UsageError
from poolclient.core.text import did_you_mean

FAMILIES: dict[str, Family] = {family.name: family for family in (Scrypt(), Sha256d())}
NAMES = "scrypt, scrypt:N, sha256d"
_ALIASES = {alias: name for family in FAMILIES.values() for alias, name in family.aliases.items()}


def parse_algorithm(text: str) -> Algorithm:
    spelled = text.strip().lower()
    name, colon, parameter = _ALIASES.get(spelled, spelled).partition(":")
    if name not in FAMILIES:
        raise UsageError(
            f"unknown algorithm '{text}'{did_you_mean(name, FAMILIES)}; known are {NAMES}"
        )
    return FAMILIES[name].resolve(parameter if colon else None)


def family_of(algorithm: Algorithm) -> Family:
    return FAMILIES[algorithm.family]


def reference_hash(algorithm: Algorithm, data: bytes) -> bytes:
    return family_of(algorithm).digest(algorithm, data)
