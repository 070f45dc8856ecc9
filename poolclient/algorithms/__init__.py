"""The registry of algorithms.

Each folder that is listed here has these parts:

- `FAMILIES`, in the package itself, gives its names, parameters and reference hashes.
- `SEARCH`, in its `opencl` module, runs its kernels. Only a device process imports that module.
- `OPTIONS`, in its `options` module, lists its own settings and flags, if it has any.
"""

import importlib
from typing import Any

from poolclient.algorithms.family import Family
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.model.job import HashResult, Share
from poolclient.model.text import did_you_mean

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

FAMILIES: dict[str, Family[Any]] = {
    family.name: family
    for folder in FOLDERS
    for family in importlib.import_module(f"{__name__}.{folder}").FAMILIES
}
NAMES = ", ".join(family.usage for family in FAMILIES.values())
EVERY_NAME = [name for family in FAMILIES.values() for name in family.member_names]


def parse_algorithm(text: str) -> Algorithm:
    """Return the algorithm with this name or alias. Raises UsageError."""
    family: Family[Algorithm]
    name = text.strip().lower()
    for family in FAMILIES.values():
        if algorithm := family.find(name):
            return algorithm
    name = name.partition(":")[0]
    for family in FAMILIES.values():
        name = family.abbreviate(name)
    suggestion = did_you_mean(name, [*FAMILIES, *EVERY_NAME])
    raise UsageError(f"unknown algorithm '{text}'{suggestion}; known are {NAMES}")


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
