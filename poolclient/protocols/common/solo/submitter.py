"""Submits found blocks to the node.

A block is the one result that must not be lost. It is logged in full before anything else is done,
and submitted repeatedly until the node gives a verdict, whatever becomes of the connection that
gave its job. Only one block can extend a tip, so while a block awaits its verdict, other blocks on
the same tip are discarded. A pool that speaks a node's protocol asks for shares that are no blocks.
Those take turns in the same way, but never keep a block from being sent.
"""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable
from typing import NamedTuple

from poolclient.algorithms import block_id
from poolclient.config.pool import Pool
from poolclient.model.job import Outcome, Share, ShareStatus
from poolclient.net.transport import REPLY_SECONDS
from poolclient.protocols.common.solo.dialect import Dialect

log = logging.getLogger(__name__)

RETRY_SECONDS, LATE_RETRY_SECONDS = 1, 60
URGENT_SECONDS = 3600
"""After this long, a block with no verdict is retried less often.

It also stops making the node count as failed, so that mining there can resume.
"""
TRIES_PER_WARNING = 30


class Slot(NamedTuple):
    """Each tip has room for one block, and for one share that is no block."""

    tip: bytes
    is_block: bool


class BlockSubmitter:
    def __init__(self, pool: Pool, dialect: Dialect, on_outcome: Callable[[Outcome], None]) -> None:
        self._pool, self._dialect, self._on_outcome = pool, dialect, on_outcome
        self._pending: dict[Slot, tuple[Share, asyncio.Task[None], float]] = {}
        self.won: set[Slot] = set()
        """The slots of our accepted blocks, each kept until work is next fetched."""

    @property
    def awaited(self) -> int:
        return len(self._pending)

    @property
    def is_overdue(self) -> bool:
        """Whether a block has waited so long for a verdict that the node counts as failed."""
        waits = (time.monotonic() - began for *_, began in self._pending.values())
        return any(REPLY_SECONDS <= wait < URGENT_SECONDS for wait in waits)

    def has_solved(self, tip: bytes) -> bool:
        """Tell whether our block on this tip awaits its verdict, or has just been accepted."""
        return self._is_taken(Slot(tip, is_block=True))

    def send(self, share: Share, is_block: bool) -> None:
        slot = Slot(share.job.previous_hash, is_block)
        if self._is_taken(slot):
            self._on_outcome(
                Outcome(share, ShareStatus.DISCARDED, "we have a block on this tip already")
            )
            return
        encoded = self._dialect.encode(share)
        log.info("found a block at height %s: %s", share.job.height or "unknown", encoded)
        if known_id := block_id(share):
            log.info("the block's id is %s", known_id)
        task = asyncio.create_task(self._deliver(slot, share, encoded))
        self._pending[slot] = share, task, time.monotonic()

    def close(self) -> None:
        for share, task, _ in self._pending.values():
            task.cancel()
            self._on_outcome(
                Outcome(share, ShareStatus.UNANSWERED, "stopping; the log has the whole block")
            )
        self._pending.clear()

    def _is_taken(self, slot: Slot) -> bool:
        return slot in self._pending or slot in self.won

    async def _deliver(self, slot: Slot, share: Share, encoded: str) -> None:
        """Submit a block again and again until the node accepts or rejects it."""
        first_offered = time.monotonic()
        for tries in itertools.count():
            try:
                status, reason = await self._dialect.deliver(share, encoded, again=tries > 0)
                break
            except Exception as error:
                # The block is retried after any error, even a bug in poolclient.
                if tries % TRIES_PER_WARNING == 0:
                    log.warning(
                        "%s: %s; offering the block again until the node gives a verdict",
                        self._pool.url, self._pool.quote(str(error)),
                    )  # fmt: skip
            is_urgent = time.monotonic() - first_offered < URGENT_SECONDS
            await asyncio.sleep(RETRY_SECONDS if is_urgent else LATE_RETRY_SECONDS)
        *_, began = self._pending.pop(slot)
        if status is ShareStatus.ACCEPTED:
            self.won.add(slot)
        self._on_outcome(Outcome(share, status, reason, delay=time.monotonic() - began))
