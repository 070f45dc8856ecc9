"""Mines at the best pool that works, by the rules of `core/standing.py`.

A share always goes to the pool whose job it solves. So a pool that is no longer wanted stays
connected for a moment, until the last of its shares have been answered.
"""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn, Protocol, cast

from poolclient.config.pool import Pool
from poolclient.core.errors import UsageError
from poolclient.core.job import Fate, Job, Outcome, Share
from poolclient.core.ledger import PoolRecord, PoolState
from poolclient.core.standing import pool_to_mine, pools_to_connect
from poolclient.sources.link import Accountant, Link

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
LINGER_SECONDS, LONGEST_LINGER = 2, 10
REMEMBERED_POOLS = 32
"""This many pools that reloads have removed keep their history, in case they are put back."""


class Miner(Accountant, Protocol):
    def job(self, job: Job | None, pool: Pool | None) -> None:
        """None when no pool is left."""


class Failover:
    def __init__(self, pools: Sequence[Pool], miner: Miner) -> None:
        self._miner = miner
        self._numbers = itertools.count()
        self._links: list[Link] = []
        self._removed: list[Link] = []
        self._unwanted_since: dict[Link, float] = {}
        self._present: Link | None = None
        self._offered: Job | None = None
        self._last_mined: int | None = None
        self._changed = asyncio.Event()
        self.records: list[PoolRecord] = []
        self.use(pools)

    @property
    def awaited(self) -> int:
        return sum(link.source.awaited for link in self._links + self._removed)

    def use(self, pools: Sequence[Pool]) -> None:
        """These pools from now on. Those that are in use already are left be."""
        before = {link.pool: link for link in self._removed + self._links}
        self._links = [
            before.pop(pool)
            if pool in before
            else Link(next(self._numbers), pool, self._miner, self._choose)
            for pool in dict.fromkeys(pools)
        ]
        spare = [link for link in before.values() if not (link.task or link.source.awaited)]
        forgotten = spare[:-REMEMBERED_POOLS]
        self._removed = [link for link in before.values() if link not in forgotten]
        self.records[:] = [link.record for link in self._links]
        self._choose()

    def prefer(self, record: PoolRecord | None) -> None:
        """That pool comes first from now on, and is gone to without a probe's wait."""
        for link in self._links + self._removed:
            if link.record is record and not record.chosen:
                log.info("%s: chosen by the operator", link.pool.url.address)
                link.patience = 0
            link.record.chosen = link.record is record
        self._choose()
        self._changed.set()

    def submit(self, share: Share) -> None:
        link = cast(Link, share.job.origin)
        if link not in self._links + self._removed:
            if not share.job.is_solo:
                link.outcome(Outcome(share, Fate.DISCARDED, "its pool has been removed"))
                return
            self._removed.append(link)  # A node takes a block without a connection being open.
        link.source.submit(share)

    def refresh(self, job: Job) -> None:
        cast(Link, job.origin).source.refresh()

    async def run(self) -> NoReturn:
        """Gives up only if no pool has ever worked, and each has shown its settings to be wrong."""
        try:
            while True:
                if self._last_mined is None and all(link.hopeless for link in self._links):
                    raise UsageError("; ".join(f"{r.url}: {r.error}" for r in self.records))
                self._choose()
                self._changed.clear()
                await self._connect_those_wanted()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(TICK_SECONDS):
                        await self._changed.wait()
        finally:
            for link in self._links + self._removed:
                await link.disconnect()
                await link.source.close()

    @property
    def _ranked(self) -> list[Link]:
        return sorted(self._links, key=lambda link: not link.record.chosen)

    def _choose(self) -> None:
        before, ranked = self._present, self._ranked
        self._present = link = pool_to_mine(ranked, before, time.monotonic())
        for place, each in enumerate(ranked):
            each.is_probe = link is not None and place < ranked.index(link)
            if each.ready_since is not None:
                other = PoolState.PROBING if each.is_probe else PoolState.STANDBY
                each.record.state = PoolState.CONNECTED if each is link else other
        if link is None or link is not before:
            self._changed.set()
            if link:
                place, link.record.error = self._links.index(link), None
                rank = (
                    f" at backup {place}"
                    if place
                    else " at the first pool" * (len(self._links) > 1)
                )
                log.info("%s: mining for %s%s", link.pool.url.address, link.pool.beneficiary, rank)
        if (job := link.record.job if link else None) is not self._offered:
            self._offered = job
            if job and job.pool != self._last_mined:
                job, self._last_mined = replace(job, clean=True), job.pool
            self._miner.job(job, link.pool if link else None)

    async def _connect_those_wanted(self) -> None:
        for link in self._links + self._removed:
            now = time.monotonic()
            if link in pools_to_connect(self._ranked, self._present):
                self._unwanted_since.pop(link, None)
                link.connect()
            elif link.task:
                idle = now - self._unwanted_since.setdefault(link, now)
                linger = LONGEST_LINGER if link.source.awaited else LINGER_SECONDS
                if idle >= linger or link.ready_since is None:
                    del self._unwanted_since[link]
                    await link.disconnect()
