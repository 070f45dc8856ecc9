"""What the built-in pools for Ethash, KawPow and Autolykos share: a chain and the share checks."""

import asyncio
import contextlib
import logging
import os
import time
from abc import abstractmethod
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import cast

from poolclient.algorithms import family_of, reference_result
from poolclient.algorithms.common.dag import DagAlgorithm
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.model.target import EASIEST
from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.common.testpool.lines import Account, LinePool, Miner

log = logging.getLogger("poolclient.testpool")

FIRST_HEIGHT = 1
"""This height is in epoch 0, whose dataset fits any card and whose cache is made soonest."""


@dataclass(frozen=True)
class PoolWork:
    """A header that is given to every miner, with the nonces that have been accepted for it."""

    id: str
    algorithm: Algorithm
    height: int
    header_hash: bytes
    target: int
    seen: set[int] = field(default_factory=set)

    @property
    def seed(self) -> bytes:
        """The seed of the epoch, which only Ethash and KawPow have."""
        return cast(DagAlgorithm, self.algorithm).seed


class DagPool(LinePool[Account]):
    """A pool whose chain starts at `height`, and moves by `height_step` with each new block."""

    options: tuple[str, ...] = ("height", "height_step")

    def __init__(
        self,
        algorithm: Algorithm,
        difficulty: Decimal,
        job_interval: float = 30,
        height: int | None = None,
        height_step: int | None = None,
    ) -> None:
        """Set up the pool. Raises UsageError if the height asks for an absurd dataset."""
        super().__init__(algorithm, difficulty, job_interval)
        self._height_step = 1 if height_step is None else height_step
        self._looked_past: int | None = None
        self.work = self._invent_work(FIRST_HEIGHT if height is None else height)

    @abstractmethod
    def _send_job(self, miner: Miner[Account], clean: bool) -> None:
        """Send `self.work` to a miner, if it has logged in."""

    @property
    def present_algorithm(self) -> Algorithm:
        return self.work.algorithm

    @staticmethod
    def difficulty_for(algorithm: Algorithm, hashes_per_share: float) -> Decimal:
        return Decimal(f"{hashes_per_share * family_of(algorithm).difficulty_one / 2**256:.2g}")

    def set_difficulty(self, difficulty: Decimal) -> None:
        """Send every miner work at the new difficulty, which leaves earlier work valid."""
        self.difficulty = difficulty
        self._move_to(self.work.height, clean=False)

    def move_tip(self) -> None:
        """Simulate a new block. The height stays put once a step would take it out of range."""
        try:
            self._move_to(max(self.work.height + self._height_step, 0), clean=True)
        except UsageError as error:
            log.warning("the height stays at %d: %s", self.work.height, error)
            self._height_step = 0
            self.void_jobs()

    def void_jobs(self) -> None:
        self._move_to(self.work.height, clean=True)

    def _move_to(self, height: int, clean: bool) -> None:
        self.work = self._invent_work(height)
        for miner in self._miners.values():
            self._send_job(miner, clean)

    def _invent_work(self, height: int) -> PoolWork:
        algorithm = self.algorithm.at_height(height)
        target = family_of(algorithm).difficulty_one // Fraction(self.difficulty)
        number = next(self._job_numbers)
        return PoolWork(f"{number:x}", algorithm, height, os.urandom(32), min(target, EASIEST))

    def _make_next_cache(self) -> None:
        """Begin on the cache that the next block needs, so that its shares do not wait for it."""
        if self._looked_past == self.work.height:
            return
        self._looked_past = self.work.height
        with contextlib.suppress(UsageError):
            upcoming = self.algorithm.at_height(self.work.height + self._height_step)
            make = family_of(upcoming).dataset_source
            asyncio.get_running_loop().run_in_executor(None, make, upcoming)

    async def _credit(self, work: PoolWork, nonce: int, mix: bytes | None) -> None:
        """Credit a share, or raise RejectionError with the rule that it breaks.

        `mix` is None in a dialect whose shares carry none. The hash runs in a thread, because the
        first one of an epoch takes seconds.
        """
        data, arrived = work.header_hash + nonce.to_bytes(8, "big"), time.monotonic()
        result = await asyncio.to_thread(reference_result, work.algorithm, data)
        self._make_next_cache()
        hashed = f"with {work.algorithm} at height {work.height}, {data.hex()}"
        if mix is not None and mix != result.mix:
            raise RejectionError(
                Code.MALFORMED, f"wrong mix: {hashed} gives the mix {result.mix.hex()}"
            )
        if int.from_bytes(result.digest, "big") > work.target:
            raise RejectionError(
                Code.LOW_DIFFICULTY,
                f"low difficulty: {hashed} hashes to {result.digest.hex()}, "
                f"above the target {work.target:064x}",
            )
        if nonce in work.seen:
            raise RejectionError(Code.DUPLICATE, "duplicate share")
        work.seen.add(nonce)
        self.tally.accept(2**256 / (work.target + 1), arrived)
