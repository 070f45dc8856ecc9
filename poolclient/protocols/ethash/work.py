"""Reads the work that Ethash pools and nodes give, and finds the epoch that it belongs to.

Most work names its epoch only by the seed, and most seeds suit both Ethash and Etchash. So a wrong
choice of algorithm shows here only in an odd seed, or in a height that contradicts the seed.
"""

import contextlib
from typing import Annotated, cast

from pydantic import BeforeValidator

from poolclient.algorithms import parse_algorithm
from poolclient.algorithms.common.dag import DagAlgorithm
from poolclient.algorithms.common.dag.epoch import seed_number
from poolclient.config.pool import EthashDialect
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.protocols.common.fields import Params
from poolclient.protocols.common.header_hash import HexHash, HexTarget, Quantity
from poolclient.protocols.common.pool_kinds import PoolKind, as_flags


def _unless_a_flag(value: object) -> object:
    return None if isinstance(value, bool) else value


class WorkPackage(Params, frozen=True):
    """The result of eth_getWork, from a node or from a pool that speaks eth-proxy."""

    header: HexHash
    seed: HexHash
    target: HexTarget
    height: Annotated[Quantity | None, BeforeValidator(_unless_a_flag)] = None


def algorithm_for(configured: Algorithm, seed: bytes, height: int | None) -> DagAlgorithm:
    """Return the algorithm at the epoch of a job, without allocating anything.

    Raises MisconfiguredError if the job shows that another algorithm is mined there, and
    SourceError if its seed or its height is absurd.
    """
    algorithm = cast(DagAlgorithm, configured)
    if seed_number(seed) is None:
        raise SourceError(f"its job's seed {seed.hex()} belongs to no epoch")
    if height is not None:
        _refuse_a_relative(algorithm, seed, height)
    try:
        at_height = algorithm.at_height(height)
    except UsageError as error:
        raise SourceError(f"its job has an absurd height: {error}") from None
    if algorithm.period_length is None:
        # The seed decides, because a pool's height may be a block out at the edge of an epoch.
        return _by_seed(algorithm, seed)
    if height is None:
        raise MisconfiguredError(
            f"its jobs have no height, which {algorithm} needs; {PoolKind.ETHASH.hint}"
        )
    if at_height.seed != seed:
        raise MisconfiguredError(
            f"its job's seed is not that of {algorithm} at height {height}; "
            "if it mines Ethereum Classic, use -a etchash"
        )
    return at_height


def _by_seed(algorithm: DagAlgorithm, seed: bytes) -> DagAlgorithm:
    try:
        return algorithm.for_seed(seed)
    except UsageError as error:
        raise MisconfiguredError(str(error)) from None


def _refuse_a_relative(algorithm: DagAlgorithm, seed: bytes, height: int) -> None:
    """Raise MisconfiguredError if only another algorithm has this seed at this height."""
    fitting = algorithms_with_seed(seed, height)
    if algorithm.period_length is None and fitting and algorithm.name not in fitting:
        raise MisconfiguredError(
            f"its seed at height {height} is that of {' and '.join(fitting)}, not {algorithm}: "
            f"use {as_flags(fitting)}"
        )


def algorithms_with_seed(seed: bytes, height: int | None) -> list[str]:
    """Name the algorithms that a job could be for. ProgPowZ can be one only if it has a height."""
    names = []
    for name in ("etchash", "ethash", "progpowz"):
        each = cast(DagAlgorithm, parse_algorithm(name))
        with contextlib.suppress(UsageError):
            if (each.for_seed(seed) if height is None else each.at_height(height)).seed == seed:
                names.append(name)
    return names


def advice_on_the_algorithm(algorithm: Algorithm) -> str:
    """Name the likeliest cure when solutions that pass our own check are all rejected."""
    if algorithm.name == "etchash":
        return "does it mine Ethereum Classic? For EthereumPoW and most other coins, use -a ethash"
    if algorithm.name == "ethash":
        return "does it mine Ethereum Classic? If so, use -a etchash"
    return f"does it mine {algorithm}? If not, use -a etchash or -a ethash"


def dialect_for(algorithm: Algorithm, named: EthashDialect) -> EthashDialect:
    """Return the dialect to use when the operator has `named` one, or none. Raises UsageError."""
    if cast(DagAlgorithm, algorithm).period_length is None:
        return named
    if named not in (EthashDialect.AUTO, EthashDialect.ETH_PROXY):
        raise UsageError(
            f"{algorithm} needs each job's height, which the dialect {named} does not give: "
            "use eth-proxy"
        )
    return EthashDialect.ETH_PROXY
