"""Tells the variants of KawPow apart by a job's height and seed.

The hash depends only on the height, so a job's seed is never used to mine. But each variant has its
own rule for the seed at a height, so the seed can show that the wrong variant was chosen.
"""

from typing import cast

from poolclient.algorithms import family_of, parse_algorithm
from poolclient.algorithms.common.dag import DagAlgorithm, DagFamily
from poolclient.algorithms.common.dag.epoch import seed_number
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.protocols.common.pool_kinds import as_flags


def algorithm_for(chosen: Algorithm, height: int, seed: bytes) -> DagAlgorithm:
    """Return the algorithm for a job. Nothing is allocated for it.

    Raises MisconfiguredError if the job is another variant's, and SourceError if its height asks
    for an absurd dataset or its seed belongs to no epoch. A seed that is merely of the wrong epoch
    is no error, because a pool that miscounts epochs still judges shares by their height.
    """
    try:
        algorithm = cast(DagAlgorithm, chosen.at_height(height))
    except UsageError as error:
        _refuse_another_variant(chosen, height, seed)
        raise SourceError(f"its job cannot be mined: {error}") from None
    if algorithm.seed != seed:
        if seed_number(seed) is None:
            raise SourceError(f"its job's seed belongs to no epoch: {seed.hex()}")
        _refuse_another_variant(chosen, height, seed)
    return algorithm


def other_variants(chosen: Algorithm) -> list[DagAlgorithm]:
    names = [name for name in _family(chosen).relatives if name != chosen.name]
    return [cast(DagAlgorithm, parse_algorithm(name)) for name in names]


def variants_with_the_same_seeds(chosen: Algorithm) -> list[str]:
    """Name the other variants whose jobs cannot be told from those of the chosen one."""
    epoch_length = cast(DagAlgorithm, chosen).epoch_length
    return [other.name for other in other_variants(chosen) if other.epoch_length == epoch_length]


def variants_suiting(algorithm: DagAlgorithm) -> list[str]:
    """Name the variants that have the same seed as this one at its height."""
    return _family(algorithm).members_with_seed(algorithm.height or 0, algorithm.seed)


def _family(algorithm: Algorithm) -> DagFamily[DagAlgorithm]:
    return cast(DagFamily[DagAlgorithm], family_of(algorithm))


def _refuse_another_variant(chosen: Algorithm, height: int, seed: bytes) -> None:
    fitting = _family(chosen).members_with_seed(height, seed)
    if others := [name for name in fitting if name != chosen.name]:
        raise MisconfiguredError(
            f"its job at height {height} fits {' and '.join(others)}, not {chosen.name}: "
            f"use {as_flags(others)}"
        )
