"""Keeps one pool connected, trying them in order of priority.

Each pool has its own backoff. When a connection ends, the first pool that is not waiting out its
backoff is tried next.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.core.backoff import Backoff
from poolclient.core.job import Fate, Job, Outcome, Share
from poolclient.core.ledger import PoolRecord, PoolState
from poolclient.sources.lines import LineSource
from poolclient.sources.source import Listener, Source, SourceError
from poolclient.sources.stratum.session import StratumSession

log = logging.getLogger(__name__)

STEADY_SECONDS = 60


def open_source(pool: Pool, listener: Listener) -> Source:
    return LineSource(pool, StratumSession(pool), listener)


@dataclass
class _Candidate:
    pool: Pool
    record: PoolRecord
    backoff: Backoff = field(default_factory=Backoff)
    due: float = 0.0


class Failover:
    def __init__(
        self,
        pools: Sequence[Pool],
        on_job: Callable[[Job | None], None],
        on_outcome: Callable[[PoolRecord, Outcome], None],
    ) -> None:
        self._on_job, self._on_outcome = on_job, on_outcome
        self.records = [PoolRecord(str(pool.url), pool.user, pool.algorithm) for pool in pools]
        self._candidates = [_Candidate(*pair) for pair in zip(pools, self.records, strict=True)]
        self._active = self._candidates[0]
        self._source: Source | None = None
        self._connected_at = 0.0

    @property
    def awaited(self) -> int:
        return self._source.awaited if self._source else 0

    def submit(self, share: Share) -> None:
        if self._source is None:
            self.outcome(Outcome(share, Fate.DISCARDED, "no pool is connected"))
        else:
            self._source.submit(share)

    async def run(self) -> NoReturn:
        while True:
            now = time.monotonic()
            self._active = min(self._candidates, key=lambda candidate: max(candidate.due, now))
            await asyncio.sleep(self._active.due - now)
            await self._attempt(self._active)

    def job(self, job: Job) -> None:
        record = self._active.record
        if record.state is not PoolState.CONNECTED:
            record.state, record.error = PoolState.CONNECTED, None
            self._connected_at = time.monotonic()
            log.info("%s: logged in as %s", self._active.pool.url.address, record.user)
        record.job = job
        self._on_job(job)

    def outcome(self, outcome: Outcome) -> None:
        if outcome.fate is Fate.ACCEPTED:
            self._active.backoff.reset()
        reason = self._active.pool.quote(outcome.reason)
        self._on_outcome(self._active.record, replace(outcome, reason=reason))

    async def _attempt(self, candidate: _Candidate) -> None:
        pool, record = candidate.pool, candidate.record
        record.state = PoolState.CONNECTING
        record.connections += 1
        log.info("connecting to %s for %s", pool.url, pool.algorithm)
        self._source = open_source(pool, self)
        try:
            await self._source.run()
        except SourceError as error:
            now = time.monotonic()
            if record.job is not None and now - self._connected_at >= STEADY_SECONDS:
                candidate.backoff.reset()
            delay = candidate.backoff.next_delay()
            candidate.due = now + delay
            record.state, record.error, record.job = PoolState.FAILED, pool.quote(str(error)), None
            log.warning("%s: %s; next try in %.1f s", pool.url.address, record.error, delay)
            self._on_job(None)
        finally:
            self._source = None
