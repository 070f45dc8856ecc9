"""Carries found blocks to the node.

A block is the one result that must not be lost. It is logged whole before anything else is done,
and offered again and again until there is a verdict, whatever becomes of the connection that gave
its job. Only one block can win a tip, so while one is on its way, others for that tip are not sent.
"""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable

from poolclient.config.pool import Pool
from poolclient.core.job import Fate, Outcome, Share
from poolclient.sources.node.dialect import Dialect
from poolclient.sources.source import SourceError

log = logging.getLogger(__name__)

RETRY_SECONDS = 1
TRIES_PER_WARNING = 30


class Courier:
    def __init__(self, pool: Pool, dialect: Dialect, on_outcome: Callable[[Outcome], None]) -> None:
        self._pool, self._dialect, self._on_outcome = pool, dialect, on_outcome
        self._on_the_way: dict[bytes, tuple[Share, asyncio.Task[None], float]] = {}
        self.won: set[bytes] = set()
        """Tips that we have built on, until the node has been asked for work again."""

    @property
    def awaited(self) -> int:
        return len(self._on_the_way)

    @property
    def longest_wait(self) -> float:
        return max((time.monotonic() - began for *_, began in self._on_the_way.values()), default=0)

    def send(self, share: Share) -> None:
        tip = share.job.tip
        if tip in self._on_the_way or tip in self.won:
            self._on_outcome(Outcome(share, Fate.DISCARDED, "we have a block on this tip already"))
            return
        encoded = self._dialect.encode(share)
        log.info("found a block at height %s: %s", share.job.height or "unknown", encoded)
        task = asyncio.create_task(self._deliver(share, encoded))
        self._on_the_way[tip] = share, task, time.monotonic()

    def close(self) -> None:
        for share, task, _ in self._on_the_way.values():
            task.cancel()
            self._on_outcome(
                Outcome(share, Fate.UNANSWERED, "stopping; the log has the whole block")
            )
        self._on_the_way.clear()

    async def _deliver(self, share: Share, encoded: str) -> None:
        for tries in itertools.count():
            try:
                fate, reason = await self._dialect.deliver(share, encoded, again=tries > 0)
                break
            except SourceError as error:
                if tries % TRIES_PER_WARNING == 0:
                    trouble = self._pool.quote(str(error))
                    log.warning(
                        "%s: %s; offering the block again until it answers", self._pool.url, trouble
                    )
                await asyncio.sleep(RETRY_SECONDS)
        *_, began = self._on_the_way.pop(share.job.tip)
        if fate is Fate.ACCEPTED:
            self.won.add(share.job.tip)
        self._on_outcome(Outcome(share, fate, reason, delay=time.monotonic() - began))
