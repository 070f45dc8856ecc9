"""Finds out before mining whether a chain's proof of work is the chosen algorithm.

A node never names its algorithm, but the right one hashes the chain's latest headers to below their
targets. Blocks that were staked, merge-mined or mined with a second algorithm can fail that test
under the right algorithm too. So a chain is refused only when every header passes the test under
another supported algorithm.
"""

import asyncio
import contextlib
import logging
import math
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from poolclient.algorithms import alternatives, is_quick, reference_hash
from poolclient.config.pool import Pool
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Job
from poolclient.model.target import Target
from poolclient.net.errors import MisconfiguredError, SourceError

log = logging.getLogger(__name__)

BITS_TO_CONFIRM = 24
"""Headers that meet targets worth this many bits of work, in total, confirm an algorithm.

Under a wrong algorithm they would meet those targets by chance only once in 2**24 times.
"""
BITS_TO_REFUSE = 8
"""A chain is refused only if headers with this many bits of work point to another algorithm."""


@dataclass(frozen=True)
class MinedHeader:
    data: bytes
    target: Target
    is_merged: bool = False
    """Whether the block was merge-mined, so that its proof of work is in another chain's header."""
    height: int | None = None

    def fits(self, algorithm: Algorithm) -> bool:
        """Tell whether the header meets its own target when it is hashed with `algorithm`."""
        return self.target.met_by(reference_hash(algorithm.at_height(self.height), self.data))


class Chain(Protocol):
    def latest_headers(self, job: Job) -> AsyncIterator[MinedHeader]:
        """Yield the headers that the job builds on, the newest first."""

    async def is_mixed(self) -> bool:
        """Tell whether the node reports proof of stake, or several algorithms, on its chain."""


async def check_algorithm(pool: Pool, chain: Chain, job: Job) -> None:
    """Check the configured algorithm by hashing the chain's latest headers with it.

    Raises MisconfiguredError if the headers all meet their targets under another algorithm instead,
    hold enough work to rule out chance, and come from a chain with no sign of staking, merged
    mining or a second algorithm. On weaker evidence, such as headers that miss their targets under
    every algorithm tried, it only logs a warning.
    """
    chosen = pool.algorithm
    headers: list[MinedHeader] = []
    fitting: list[MinedHeader] = []
    is_mixed = False
    with contextlib.suppress(SourceError):  # A node that gives no headers can still be mined.
        async for header in chain.latest_headers(job):
            if header.is_merged:
                is_mixed = True
                continue
            headers.append(header)
            if is_quick(chosen, header.data) and await asyncio.to_thread(header.fits, chosen):
                fitting.append(header)
                proof = headers if fitting == headers else [header]
                if _bits_of_work(proof) >= BITS_TO_CONFIRM:
                    return
    if fitting == headers:
        return

    was_tried = all(is_quick(chosen, header.data) for header in headers)
    other = await asyncio.to_thread(_other_that_fits_all, chosen, headers)
    if other and (was_tried or _bits_of_work(headers) >= BITS_TO_CONFIRM):
        finding = f"its latest {len(headers)} blocks were mined with {other}, not {chosen}"
        if _bits_of_work(headers) >= BITS_TO_REFUSE and not (is_mixed or await chain.is_mixed()):
            raise MisconfiguredError(f"{finding}: use -a {other}")
        log.warning("%s: it seems that %s; if so, it will refuse ours", pool.url, finding)
    elif was_tried:
        log.warning(
            "%s: only %d of its latest %d blocks fit %s. Unless the others were staked or mined "
            "with a second algorithm, this chain uses another hash and will refuse our blocks",
            pool.url, len(fitting), len(headers), chosen,
        )  # fmt: skip


def _bits_of_work(headers: Sequence[MinedHeader]) -> float:
    return sum(math.log2(header.target.expected_hashes) for header in headers)


def _other_that_fits_all(chosen: Algorithm, headers: Sequence[MinedHeader]) -> Algorithm | None:
    for other in alternatives(chosen, headers[0].data, headers[0].height):
        if all(header.fits(other) for header in headers):
            return other
    return None
