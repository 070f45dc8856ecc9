"""Keeps one pool connected, reconnecting after failures, and records its health."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

from poolclient.config.pool import Pool
from poolclient.engine.diagnosis import Diagnosis
from poolclient.engine.health import PoolHealth
from poolclient.events import PoolReport, Publish, ShareSettled
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import FatalError
from poolclient.model.job import Job, Outcome, Share, ShareStatus
from poolclient.model.states import PoolState
from poolclient.net.errors import MisconfiguredError, ReconnectError, SharesError, SourceError
from poolclient.protocols.registry import protocol_of, source_for
from poolclient.tasks import end_all

log = logging.getLogger(__name__)

FIRST_JOB_SECONDS = 28
"""An attempt to connect fails if it has brought no job after this long, in any protocol."""
MOST_RECONNECTS, LONGEST_RECONNECT_WAIT = 3, 5
"""A pool counts as failed if it asks us to reconnect more times, or to wait more seconds.

The count of requests starts again once a connection has lasted STEADY_SECONDS.
"""


class Link(PoolHealth):
    """The connection to one pool or node, with its latest job and its health.

    `source` is the protocol client, which reports to the methods `job` and `outcome`. `on_change`
    is called whenever a job arrives, or an attempt to connect begins or ends.
    """

    def __init__(
        self,
        number: int,
        pool: Pool,
        publish: Publish,
        hashrate: Callable[[], float],
        on_change: Callable[[], None],
    ) -> None:
        super().__init__()
        self.number, self.pool, self.hashrate = number, pool, hashrate
        self._publish, self._on_change = publish, on_change
        self.source = source_for(pool, self)
        self.task: asyncio.Task[NoReturn] | None = None
        self.report = PoolReport(
            number,
            str(pool.url),
            pool.user,
            pool.algorithm,
            answers_in_batches=protocol_of(pool).answers_in_batches,
        )
        """The pool's status.

        The router publishes a copy, in which it fills in the devices that mine the pool, whether
        the operator chose it, any advice, and its state once it has a job.
        """
        self.is_probe = False
        self.is_misconfigured = False
        """Whether the last attempt to connect failed because of wrong settings for the pool."""
        self._deadline: asyncio.Timeout | None = None
        """The timeout that ends a connection which brings no job or rejects nearly all shares."""
        self._last_rejection = ""
        self._reconnects = 0
        self._has_given_a_job = self._is_exhausted = False
        self._diagnosis = Diagnosis(pool)

    @property
    def algorithm(self) -> Algorithm:
        return self.report.present_algorithm

    @property
    def advice(self) -> str | None:
        return self._diagnosis.advice

    def connect(self) -> None:
        self.task = self.task or asyncio.create_task(self._stay_connected())

    async def disconnect(self) -> None:
        self.set_aside()
        if self.task:
            await end_all([self.task])
        self.set_aside()
        self.task = None
        self.report = replace(self.report, job=None, state=PoolState.STANDBY)

    def begin_mining(self) -> None:
        self.report = replace(self.report, error=None)

    def submit(self, share: Share) -> None:
        try:
            self.source.submit(share)
        except Exception as error:  # One share that cannot be sent must not hold up the others.
            reason = f"a fault in poolclient, worth reporting: {error!r}"
            self.outcome(Outcome(share, ShareStatus.DISCARDED, reason))

    def ask_for_more_work(self, exhausted: Job) -> None:
        """Ask the pool's client for new work, if `exhausted` has the current job's headers.

        Every device that runs out of nonces calls this, but the request is made only once per job.
        """
        job = self.report.job
        if job and job.template is exhausted.template and not self._is_exhausted:
            self._is_exhausted = True
            self.source.refresh()

    def job(self, job: Job) -> None:
        if self.ready_since is None:
            self._set_deadline(None)
            if self.is_probe and self.failback_delay:
                address, delay = self.pool.url.address, self.failback_delay
                log.info("%s: going back to it if it is steady for %g s", address, delay)
        self.record_job(time.monotonic())
        self._has_given_a_job, self._is_exhausted = True, False
        job = replace(job, pool=self.number, origin=self)
        self._update(job=job, ready_since=self.ready_since)

    def outcome(self, outcome: Outcome) -> None:
        self._diagnosis.observe(outcome)
        outcome = replace(outcome, reason=self.pool.quote(outcome.reason))
        self._publish(ShareSettled(outcome, self.pool))
        lost_race = outcome.status is ShareStatus.STALE and outcome.share.job.is_solo
        if outcome.status in (ShareStatus.DISCARDED, ShareStatus.UNANSWERED) or lost_race:
            return
        self.record_answer(outcome.status, now := time.monotonic())
        if self.rejects_nearly_all(now):
            self._last_rejection = outcome.reason
            self._set_deadline(0)

    def _update(self, **changes: Any) -> None:
        self.report = replace(self.report, **changes)
        self._on_change()

    def _set_deadline(self, when: float | None) -> None:
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(when)

    @property
    def _place(self) -> str:
        there = self.report.redirected_to
        return f"{self.pool.url} (sent on to {there})" if there else str(self.pool.url)

    async def _stay_connected(self) -> NoReturn:
        while True:
            await asyncio.sleep(self.due - time.monotonic())
            verb = "probing" if self.is_probe else "connecting to"
            log.info("%s %s for %s", verb, self._place, self.pool.algorithm)
            self._update(state=PoolState.CONNECTING, connections=self.report.connections + 1)
            self._end_attempt(await self._attempt())

    async def _attempt(self) -> SourceError:
        """Connect once, and return the error that eventually ends the connection."""
        try:
            async with asyncio.timeout(FIRST_JOB_SECONDS) as self._deadline:
                await self.source.run()
        except TimeoutError:
            return self._reason_for_the_deadline()
        except SourceError as error:
            return error
        except Exception as error:
            # No message from a pool may crash the miner, so a bug only ends this connection.
            return SourceError(f"a fault in poolclient, worth reporting: {error!r}")
        finally:
            self._deadline = None

    def _reason_for_the_deadline(self) -> SourceError:
        if self.ready_since is not None:
            cause = f" ({self.advice})" if self.advice else ""
            return SharesError(f"it refuses nearly every share{cause}: {self._last_rejection}")
        problem = f"no job within {FIRST_JOB_SECONDS} s"
        advice = protocol_of(self.pool).advice_on_silence(self.pool)
        if advice and not self._has_given_a_job:
            return SourceError(f"{problem}; {advice}")
        return SourceError(problem)

    def _end_attempt(self, error: SourceError) -> None:
        """Record why a connection ended, schedule the next attempt, and log both."""
        now, wait, address = time.monotonic(), 0.0, None
        if self.is_steady(now):
            self._reconnects = 0
        if isinstance(error, ReconnectError):
            self._reconnects += 1
            wait, address = error.wait, error.address
        is_brief = wait <= LONGEST_RECONNECT_WAIT and self._reconnects <= MOST_RECONNECTS
        if isinstance(error, ReconnectError) and is_brief:
            self.record_end(now, wait)
        else:
            self.record_failure(now, isinstance(error, SharesError), wait)
        self.is_misconfigured = isinstance(error, MisconfiguredError)

        reason = self.pool.quote(str(error))
        level = logging.WARNING if self.failing else logging.INFO
        # Wrong settings at a pool that has never worked may end the run, so no retry is promised.
        may_be_fatal = self.is_misconfigured and not self._has_given_a_job
        retry = "" if may_be_fatal else f"; next try in {self.due - now:.1f} s"
        log.log(level, "%s: %s%s", self._place, reason, retry)
        self._update(
            error=reason,
            failed_over_shares=isinstance(error, SharesError),
            job=None,
            state=PoolState.FAILED if self.failing else PoolState.CONNECTING,
            failures=self.report.failures + 1 if self.failing else self.report.failures,
            redirected_to=str(address) if address else None,
        )


async def first_job(pool: Pool) -> Job:
    """Log in, following any redirect, and return the pool's first job. Raises FatalError."""
    changed = asyncio.Event()
    link = Link(0, pool, lambda event: None, lambda: 0, changed.set)
    link.connect()
    try:
        while not (link.report.job or link.failing):
            await changed.wait()
            changed.clear()
        if link.report.job is None:
            raise FatalError(link.report.error)
        return link.report.job
    finally:
        await link.disconnect()
        await link.source.close()
