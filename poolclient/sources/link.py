"""One pool: its source, kept connected for as long as it is wanted, and how it has behaved."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn, Protocol

from poolclient.config.pool import Pool
from poolclient.config.values import Transport
from poolclient.core.errors import FatalError
from poolclient.core.job import Fate, Job, Outcome
from poolclient.core.ledger import PoolRecord, PoolState
from poolclient.core.standing import STEADY_SECONDS, Standing
from poolclient.sources.cryptonote.session import CryptoNoteSession
from poolclient.sources.diagnosis import Diagnosis
from poolclient.sources.lines import LineSource
from poolclient.sources.node.bitcoin import BitcoinNode
from poolclient.sources.node.cryptonote import CryptoNoteDaemon
from poolclient.sources.node.rpc import advice_without_http
from poolclient.sources.node.source import NodeSource
from poolclient.sources.optipool import OptipoolSource
from poolclient.sources.source import (
    Listener,
    MisconfiguredError,
    ReconnectError,
    SharesError,
    Source,
    SourceError,
)
from poolclient.sources.stratum.session import StratumSession
from poolclient.tasks import end_all

log = logging.getLogger(__name__)

FIRST_JOB_SECONDS = 28
"""From the start of an attempt, whatever the protocol."""
MOST_HOPS, LONGEST_HOP = 3, 5
"""Requests to reconnect, and the seconds of each, that are waited out with no backup."""


def source_for(pool: Pool, listener: Listener) -> Source:
    match pool.url.transport:
        case Transport.STRATUM:
            session = CryptoNoteSession if pool.is_cryptonote else StratumSession
            return LineSource(pool, session(pool), listener)
        case Transport.NODE:
            node = CryptoNoteDaemon(pool) if pool.is_cryptonote else BitcoinNode(pool)
            return NodeSource(pool, node, listener)
        case Transport.BISMUTH:
            return OptipoolSource(pool, listener)


class Accountant(Protocol):
    def outcome(self, outcome: Outcome, pool: Pool) -> None: ...

    def hashrate(self) -> float: ...


class Link(Standing):
    _attempt: asyncio.Timeout | None = None
    _last_refusal = ""

    def __init__(
        self, number: int, pool: Pool, accountant: Accountant, on_change: Callable[[], None]
    ) -> None:
        super().__init__()
        self.pool, self._accountant, self._on_change = pool, accountant, on_change
        self.hashrate = accountant.hashrate
        self.record = PoolRecord(str(pool.url), pool.user, pool.algorithm, number=number)
        self.source = source_for(pool, self)
        self.task: asyncio.Task[NoReturn] | None = None
        self.is_probe = False
        self.hopeless = False
        """Its last attempt showed the settings to be wrong."""
        self._hops = 0
        self._has_given_a_job = False
        self._diagnosis = Diagnosis(pool)

    @property
    def _place(self) -> str:
        there = self.record.redirected_to
        return f"{self.pool.url} (sent on to {there})" if there else str(self.pool.url)

    def connect(self) -> None:
        self.task = self.task or asyncio.create_task(self._stay_connected())

    async def disconnect(self) -> None:
        self.set_aside()
        if self.task:
            await end_all([self.task])
        self.set_aside()
        self.task, self.record.job, self.record.state = None, None, PoolState.STANDBY

    def job(self, job: Job) -> None:
        if self.ready_since is None and self._attempt and not self._attempt.expired():
            self._attempt.reschedule(None)
        if self.ready_since is None and self.is_probe and self.patience:
            log.info(
                "%s: going back to it if it is steady for %g s",
                self.pool.url.address,
                self.patience,
            )
        self.gave_job(time.monotonic())
        self._has_given_a_job = True
        self.record.ready_since = self.ready_since
        self.record.job = replace(job, pool=self.record.number, origin=self)
        self._on_change()

    def outcome(self, outcome: Outcome) -> None:
        self._diagnosis.observe(outcome)
        outcome = replace(outcome, reason=self.pool.quote(outcome.reason))
        self._accountant.outcome(outcome, self.pool)
        lost_race = outcome.fate is Fate.STALE and outcome.share.job.is_solo
        if outcome.fate in (Fate.DISCARDED, Fate.UNANSWERED) or lost_race:
            return
        is_bad = self.refuses_nearly_all(outcome.fate, time.monotonic())
        if is_bad and self._attempt and not self._attempt.expired():
            self._last_refusal = outcome.reason
            self._attempt.reschedule(0)

    async def _stay_connected(self) -> NoReturn:
        while True:
            await asyncio.sleep(self.due - time.monotonic())
            self.record.state = PoolState.CONNECTING
            self.record.connections += 1
            verb = "probing" if self.is_probe else "connecting to"
            log.info("%s %s for %s", verb, self._place, self.pool.algorithm)
            self._end(await self._try())
            self._on_change()

    async def _try(self) -> SourceError:
        try:
            async with asyncio.timeout(FIRST_JOB_SECONDS) as self._attempt:
                await self.source.run()
        except TimeoutError:
            if self.ready_since is not None:
                advice = f" ({self._diagnosis.advice})" if self._diagnosis.advice else ""
                return SharesError(f"it refuses nearly every share{advice}: {self._last_refusal}")
            if self.pool.url.transport is Transport.NODE and not self._has_given_a_job:
                advice = advice_without_http(self.pool)
                return SourceError(f"no job within {FIRST_JOB_SECONDS} s; {advice}")
            return SourceError(f"no job within {FIRST_JOB_SECONDS} s")
        except SourceError as error:
            return error
        except Exception as error:  # Whatever a pool sends may cost its connection, and no more.
            return SourceError(f"a fault in poolclient, worth reporting: {error!r}")
        finally:
            self._attempt = None

    def _end(self, error: SourceError) -> None:
        now, record = time.monotonic(), self.record
        wait = error.wait if isinstance(error, ReconnectError) else None
        was_steady = self.ready_since is not None and now - self.ready_since >= STEADY_SECONDS
        self._hops = self._hops * (not was_steady) + (wait is not None)
        self.hopeless = isinstance(error, MisconfiguredError)
        record.error, record.job = self.pool.quote(str(error)), None
        if wait is not None and wait <= LONGEST_HOP and self._hops <= MOST_HOPS:
            self.ended(now, wait)
        else:
            self.failed(now, isinstance(error, SharesError), wait or 0)
        record.failures += self.failing
        record.state = PoolState.FAILED if self.failing else PoolState.CONNECTING
        level = logging.WARNING if self.failing else logging.INFO
        log.log(level, "%s: %s; next try in %.1f s", self._place, record.error, self.due - now)
        there = error.address if isinstance(error, ReconnectError) else None
        record.redirected_to = str(there) if there else None


class _NoShares:
    def outcome(self, outcome: Outcome, pool: Pool) -> None:
        raise AssertionError("no share was submitted")

    def hashrate(self) -> float:
        return 0


async def first_job(pool: Pool) -> Job:
    """Logs in once, following the pool where it sends us. Raises FatalError."""
    changed = asyncio.Event()
    link = Link(0, pool, _NoShares(), changed.set)
    link.connect()
    try:
        while not (link.record.job or link.failing):
            await changed.wait()
            changed.clear()
        if link.record.job is None:
            raise FatalError(link.record.error)
        return link.record.job
    finally:
        await link.disconnect()
        await link.source.close()
