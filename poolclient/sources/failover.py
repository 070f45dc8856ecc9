"""Keeps one pool connected, trying them in order of priority.

Each pool has its own backoff. When an attempt ends, the first pool that is not waiting out its
backoff is tried next. A share always goes to the pool whose job it solves.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn, Protocol

from poolclient.config.pool import Pool
from poolclient.config.values import Transport
from poolclient.core.backoff import Backoff
from poolclient.core.errors import UsageError
from poolclient.core.job import Fate, Job, Outcome, Share
from poolclient.core.ledger import PoolRecord, PoolState
from poolclient.sources.cryptonote.session import CryptoNoteSession
from poolclient.sources.lines import LineSource
from poolclient.sources.node.bitcoin import BitcoinNode
from poolclient.sources.node.cryptonote import CryptoNoteDaemon
from poolclient.sources.node.source import NodeSource
from poolclient.sources.optipool import OptipoolSource
from poolclient.sources.source import Listener, MisconfiguredError, Source, SourceError
from poolclient.sources.stratum.session import StratumSession

log = logging.getLogger(__name__)

STEADY_SECONDS = 60


def source_for(pool: Pool, listener: Listener) -> Source:
    match pool.url.transport:
        case Transport.STRATUM:
            session = CryptoNoteSession if pool.is_cryptonote else StratumSession
            return LineSource(pool, session, listener)
        case Transport.NODE:
            node = CryptoNoteDaemon(pool) if pool.is_cryptonote else BitcoinNode(pool)
            return NodeSource(pool, node, listener)
        case Transport.BISMUTH:
            return OptipoolSource(pool, listener)


class Miner(Protocol):
    def job(self, job: Job | None) -> None:
        """None when the pool is lost."""

    def outcome(self, outcome: Outcome) -> None: ...

    def hashrate(self) -> float: ...


class _Candidate:
    """One pool: its source, its record, and when it may next be tried."""

    def __init__(self, number: int, pool: Pool, miner: Miner) -> None:
        self._number, self._pool, self._miner = number, pool, miner
        self._backoff = Backoff()
        self._connected_at: float | None = None
        self.hashrate = miner.hashrate
        self.record = PoolRecord(str(pool.url), pool.user, pool.algorithm)
        self.source = source_for(pool, self)
        self.due = 0.0
        self.hopeless = False
        """It has never given a job, and its last attempt showed the settings to be wrong."""

    def job(self, job: Job) -> None:
        record = self.record
        if record.state is not PoolState.CONNECTED:
            record.state, record.error = PoolState.CONNECTED, None
            self._connected_at = time.monotonic()
            log.info("%s: mining for %s", self._pool.url.address, self._pool.beneficiary)
        record.job = replace(job, pool=self._number)
        self._miner.job(record.job)

    def outcome(self, outcome: Outcome) -> None:
        if outcome.fate is Fate.ACCEPTED:
            self._backoff.reset()
        self._miner.outcome(replace(outcome, reason=self._pool.quote(outcome.reason)))

    async def attempt(self) -> None:
        pool, record = self._pool, self.record
        record.state = PoolState.CONNECTING
        record.connections += 1
        log.info("connecting to %s for %s", pool.url, pool.algorithm)
        try:
            await self.source.run()
        except SourceError as error:
            now, since = time.monotonic(), self._connected_at
            self.hopeless = since is None and isinstance(error, MisconfiguredError)
            if record.job is not None and since is not None and now - since >= STEADY_SECONDS:
                self._backoff.reset()
            self.due = now + self._backoff.next_delay()
            record.state, record.error, record.job = PoolState.FAILED, pool.quote(str(error)), None
            self._miner.job(None)


class Failover:
    def __init__(self, pools: Sequence[Pool], miner: Miner) -> None:
        self._candidates = [_Candidate(n, pool, miner) for n, pool in enumerate(pools)]
        self.records = [candidate.record for candidate in self._candidates]

    @property
    def awaited(self) -> int:
        return sum(candidate.source.awaited for candidate in self._candidates)

    def submit(self, share: Share) -> None:
        self._candidates[share.job.pool].source.submit(share)

    def refresh(self, job: Job) -> None:
        self._candidates[job.pool].source.refresh()

    async def run(self) -> NoReturn:
        """Gives up only if no pool has ever worked, and each has shown its settings to be wrong."""
        try:
            while True:
                now = time.monotonic()
                candidate = min(self._candidates, key=lambda each: max(each.due, now))
                await asyncio.sleep(candidate.due - now)
                await candidate.attempt()
                trouble = f"{candidate.record.url}: {candidate.record.error}"
                if all(each.hopeless for each in self._candidates):
                    raise UsageError(trouble)
                log.warning("%s; next try in %.1f s", trouble, candidate.due - time.monotonic())
        finally:
            for candidate in self._candidates:
                await candidate.source.close()
