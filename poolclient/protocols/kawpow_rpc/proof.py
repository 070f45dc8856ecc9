"""Finds out before mining which variant of KawPow a node's chain uses.

A header carries its mix, which only the right variant reproduces. So one header settles the matter,
however easy its target is.
"""

import asyncio
import logging
import re

from poolclient.algorithms import reference_result
from poolclient.config.pool import Pool
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.model.job import Job
from poolclient.net.errors import MisconfiguredError
from poolclient.net.rpc import Rpc
from poolclient.protocols.kawpow.variants import other_variants
from poolclient.protocols.kawpow_rpc.block import HEADER_SIZE, SolvedHeader

log = logging.getLogger(__name__)


class VariantCheck:
    """Hashes the chain's latest header with the chosen variant, and if need be with the others.

    Each variant takes seconds, because its cache must be made. So the results are kept, and a check
    that is cut short by a timeout goes on from there at the next attempt.
    """

    def __init__(self, pool: Pool, rpc: Rpc) -> None:
        self._pool, self._rpc = pool, rpc
        self._fits: dict[Algorithm, bool] = {}
        self._is_done = False

    async def run_once(self, job: Job) -> None:
        """Raise MisconfiguredError if another variant fits the chain. Warn if none does."""
        if self._is_done:
            return
        if header := await self._latest_header(job):
            chosen, fitting = self._pool.algorithm, await self._variant_of(header)
            if fitting is None:
                log.warning(
                    "%s: its latest block fits neither %s nor another variant. Unless that block "
                    "was mined with a second algorithm, this chain will refuse our blocks",
                    self._pool.url, chosen,
                )  # fmt: skip
            elif fitting != chosen:
                raise MisconfiguredError(
                    f"its latest block was mined with {fitting}, not {chosen}: use -a {fitting}"
                )
        self._is_done = True

    async def _latest_header(self, job: Job) -> SolvedHeader | None:
        """Return the header that a job builds on, or None if it has no mix worth checking."""
        text = await self._rpc.optional("getblockheader", job.previous_hash[::-1].hex(), False)
        if not isinstance(text, str) or not re.fullmatch(f"[0-9a-fA-F]{{{2 * HEADER_SIZE}}}", text):
            return None
        header = SolvedHeader.read(bytes.fromhex(text))
        # A genesis block need not be mined, and older nodes let a header state a false height.
        return header if header.height > 0 and header.height + 1 == job.height else None

    async def _variant_of(self, header: SolvedHeader) -> Algorithm | None:
        for variant in (self._pool.algorithm, *other_variants(self._pool.algorithm)):
            if variant not in self._fits:
                self._fits[variant] = await asyncio.to_thread(_gives_the_mix, variant, header)
            if self._fits[variant]:
                return variant
        return None


def _gives_the_mix(variant: Algorithm, header: SolvedHeader) -> bool:
    try:
        algorithm = variant.at_height(header.height)
    except UsageError:
        return False
    return reference_result(algorithm, header.hashed).mix == header.mix
