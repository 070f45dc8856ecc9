"""Keeps work from one node fresh.

The tip is polled five times a second. Work is fetched again when the tip has moved or the last peer
has left, when its nonces run low, and now and then for the sake of new transactions. Only a new tip
voids what the devices are doing.

A server that cannot tell its tip is sent a long poll instead. That may hold one of its threads even
after we have left, so only one is kept open, with no deadline, across fetches and failed attempts.
"""

import asyncio
import contextlib
import time
from dataclasses import replace
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Outcome, Share, ShareStatus
from poolclient.net.errors import SharesError, SourceError
from poolclient.net.transport import REPLY_SECONDS
from poolclient.protocols.common.solo import submitter
from poolclient.protocols.common.solo.dialect import Node
from poolclient.protocols.common.solo.proof import check_algorithm
from poolclient.protocols.common.solo.submitter import BlockSubmitter
from poolclient.protocols.source import SourceListener
from poolclient.tasks import end_all

POLL_SECONDS = 0.2
LONG_POLL_GAP_SECONDS = 1
LEAST_SECONDS = 0.05


class NodeSource:
    def __init__(self, pool: Pool, node: Node, listener: SourceListener) -> None:
        self._pool, self._node, self._listener = pool, node, listener
        self._submitter = BlockSubmitter(pool, node, self._settled)
        self._outdated = asyncio.Event()
        self._long_poll: asyncio.Task[None] | None = None
        self._algorithm_check: asyncio.Task[None] | None = None
        self._tip = b""

    @property
    def awaited(self) -> int:
        return self._submitter.awaited

    async def run(self) -> NoReturn:
        try:
            await self._follow()
        except SourceError as error:
            if self._node.has_forgotten(error):
                self._tip = b""  # Its templates are gone, so the next job voids the last.
            raise

    async def _follow(self) -> NoReturn:
        while True:
            self._outdated.clear()
            won, mark = set(self._submitter.won), await self._mark()
            job = await self._node.fetch()
            await self._check_algorithm_once(job)
            self._submitter.won -= won  # If such a tip is offered again, our block on it is gone.
            job, self._tip = replace(job, clean=job.previous_hash != self._tip), job.previous_hash
            self._listener.job(job)
            if self._long_poll is None or self._long_poll.done():
                delay = 0 if job.clean else LONG_POLL_GAP_SECONDS
                self._long_poll = asyncio.create_task(self._watch(delay))
            await asyncio.sleep(LEAST_SECONDS)
            await self._until_outdated(mark)

    def submit(self, share: Share) -> None:
        if (
            share.job.previous_hash == self._tip or share.is_first_block
        ):  # A late block may still win a race.
            self._submitter.send(share)
        else:
            self._listener.outcome(Outcome(share, ShareStatus.DISCARDED, "the tip has moved"))

    def refresh(self) -> None:
        self._outdated.set()

    async def close(self) -> None:
        self._submitter.close()
        await end_all([task for task in (self._long_poll, self._algorithm_check) if task])

    async def _check_algorithm_once(self, job: Job) -> None:
        """The check may have to compile a hash, so it carries on when an attempt times out."""
        if self._algorithm_check is None:
            check = check_algorithm(self._pool, self._node, job)
            self._algorithm_check = asyncio.create_task(check)
        try:
            await asyncio.shield(self._algorithm_check)
        except Exception:
            self._algorithm_check = None
            raise

    def _settled(self, outcome: Outcome) -> None:
        if outcome.status is not ShareStatus.DISCARDED:
            self.refresh()
        self._listener.outcome(outcome)

    async def _watch(self, delay: float) -> None:
        await asyncio.sleep(delay)  # In case the server answers every long poll at once.
        with contextlib.suppress(SourceError):  # Polling will find out what is wrong.
            if await self._node.long_poll():
                self.refresh()

    async def _mark(self) -> tuple[object, float]:
        mark = await self._node.mark()
        if self._submitter.is_overdue:
            await asyncio.sleep(2 * submitter.RETRY_SECONDS)  # It may only just have come back.
            if self._submitter.is_overdue:
                raise SharesError(f"it has given no verdict on a block for {REPLY_SECONDS} s")
        return mark

    async def _until_outdated(self, mark: tuple[object, float]) -> None:
        deadline = time.monotonic() + mark[1]
        while time.monotonic() < deadline:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._outdated.wait()
            if self._outdated.is_set() or await self._mark() != mark:
                return
