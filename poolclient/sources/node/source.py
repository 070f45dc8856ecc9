"""Keeps work from one node fresh.

Work is fetched again when the long poll returns, when polling shows that the tip has moved or the
last peer has left, when its nonces run low, and now and then for the sake of new transactions.
Only a new tip voids what the devices are doing.

A node gives a long poll one of its few threads, and keeps it even if the caller leaves. So one long
poll is kept open, with no deadline, across fetches and across failed attempts.
"""

import asyncio
import contextlib
import time
from dataclasses import replace
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.core.job import Fate, Outcome, Share
from poolclient.sources.node import courier
from poolclient.sources.node.courier import Courier
from poolclient.sources.node.dialect import Node
from poolclient.sources.source import Listener, SharesError, SourceError
from poolclient.sources.transport import REPLY_SECONDS

POLL_SECONDS = 1
LEAST_SECONDS = 0.05


class NodeSource:
    def __init__(self, pool: Pool, node: Node, listener: Listener) -> None:
        self._node, self._listener = node, listener
        self._courier = Courier(pool, node, self._settled)
        self._outdated = asyncio.Event()
        self._long_poll: asyncio.Task[None] | None = None
        self._tip = b""

    @property
    def awaited(self) -> int:
        return self._courier.awaited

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
            won, mark = set(self._courier.won), await self._mark()
            job = await self._node.fetch()
            self._courier.won -= won  # If such a tip is offered again, our block on it is gone.
            job, self._tip = replace(job, clean=job.tip != self._tip), job.tip
            self._listener.job(job)
            if self._long_poll is None or self._long_poll.done():
                self._long_poll = asyncio.create_task(self._watch(0 if job.clean else POLL_SECONDS))
            await asyncio.sleep(LEAST_SECONDS)
            await self._until_outdated(mark)

    def submit(self, share: Share) -> None:
        if share.job.tip == self._tip or share.precious:  # A late block may still win a race.
            self._courier.send(share)
        else:
            self._listener.outcome(Outcome(share, Fate.DISCARDED, "the tip has moved"))

    def refresh(self) -> None:
        self._outdated.set()

    async def close(self) -> None:
        self._courier.close()
        if self._long_poll:
            self._long_poll.cancel()
            await asyncio.wait([self._long_poll])

    def _settled(self, outcome: Outcome) -> None:
        if outcome.fate is not Fate.DISCARDED:
            self.refresh()
        self._listener.outcome(outcome)

    async def _watch(self, delay: float) -> None:
        await asyncio.sleep(delay)  # In case the server answers every long poll at once.
        with contextlib.suppress(SourceError):  # Polling will find out what is wrong.
            if await self._node.long_poll():
                self.refresh()

    async def _mark(self) -> tuple[object, float]:
        mark = await self._node.mark()
        if self._courier.longest_wait >= REPLY_SECONDS:
            await asyncio.sleep(2 * courier.RETRY_SECONDS)  # It may only just have come back.
            if self._courier.longest_wait >= REPLY_SECONDS:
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
