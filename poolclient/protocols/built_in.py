"""Sets up a built-in pool and reads its tally, for the command line and for programs alike."""

import asyncio
from decimal import Decimal

from poolclient.algorithms import family_of, reference_hash
from poolclient.config.pool import EthashDialect
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.protocols.autolykos.testpool import AutolykosDialect
from poolclient.protocols.common.testpool.base import BasePool, Code

DIALECTS = {"ethash": list(map(str, EthashDialect)), "autolykos": list(map(str, AutolykosDialect))}
"""This maps the input kind of each pool that has dialects to their names."""


def check_dialect(algorithm: Algorithm, dialect: str, name: str = "--dialect") -> None:
    """Raise UsageError if the option `name` asks for a dialect that the algorithm's pool lacks."""
    known = DIALECTS.get(family_of(algorithm).input_kind, [])
    if dialect != "auto" and not known:
        raise UsageError(f"{name} is for pools with dialects, and the {algorithm} pool has none")
    if dialect not in ("auto", *known):
        raise UsageError(
            f"the {algorithm} pool has no dialect '{dialect}'; it has {', '.join(known)}"
        )


def check_fault(pool: BasePool, fault: str) -> None:
    if fault not in pool.faults:
        raise UsageError(
            f"a {pool.algorithm} pool has no fault '{fault}'; it has {', '.join(pool.faults)}"
        )


def difficulty_for_a_core(kind: type[BasePool], algorithm: Algorithm, seconds: float) -> Decimal:
    """Return the difficulty at which one CPU core finds a share in about this many seconds."""
    family = family_of(algorithm)
    hashes = family.cpu_rate(family.typical(algorithm)) * seconds
    return kind.difficulty_for(algorithm, max(hashes, 1))


async def warm_up(pool: BasePool) -> None:
    """Compute one hash before the pool listens, because the reference hash may need compiling."""
    family = family_of(pool.algorithm)
    cheap = family.cheap_variant(family.typical(pool.present_algorithm))
    await asyncio.to_thread(reference_hash, cheap, family.sample_header(b"").data)


def count_shares(pool: BasePool) -> dict[str, int]:
    tally = pool.tally
    refused = {code.name.lower(): tally.refused[code] for code in Code}
    return {"accepted": tally.accepted, **refused, "refused_on_purpose": tally.refused_on_purpose}
