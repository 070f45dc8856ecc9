"""Turns the daemon's events into public ones, and keeps the latest for any number of readers."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterable

from poolclient import events
from poolclient.algorithms import block_id
from poolclient.api.values import Event, Job, Missed, PoolFailed, Share
from poolclient.config.pool import Pool
from poolclient.model.job import Outcome

KEPT_EVENTS = 1000
KEPT_SHARES = 10_000


class Recorder:
    """No reader has a queue of its own, so a slow one costs neither memory nor mining time."""

    def __init__(self) -> None:
        self.shares: deque[Share] = deque(maxlen=KEPT_SHARES)
        self.blocks: deque[Share] = deque(maxlen=KEPT_SHARES)
        self._latest: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._count = 0
        self._failures: dict[int, int] = {}
        self._changed = asyncio.Event()
        self._is_closed = False

    def record(self, event: events.Event) -> None:
        match event:
            case events.JobStarted():
                self._add(_job_of(event))
            case events.ShareSettled(outcome, pool):
                self._add_share(_share_of(outcome, pool))
            case events.PoolsChanged(reports):
                self._add_failures(reports)

    def close(self) -> None:
        self._is_closed = True
        self._changed.set()

    async def read(self) -> AsyncIterator[Event]:
        """Yield every event from the first, until the recorder is closed."""
        place = 0
        while place < self._count or not self._is_closed:
            oldest = self._count - len(self._latest)
            if place < oldest:
                yield Missed(count=oldest - place)
                place = oldest
            elif place < self._count:
                yield self._latest[place - oldest]
                place += 1
            else:
                self._changed.clear()
                await self._changed.wait()

    def _add(self, event: Event) -> None:
        self._latest.append(event)
        self._count += 1
        self._changed.set()

    def _add_share(self, share: Share) -> None:
        self._add(share)
        if share.status != "discarded":
            self.shares.append(share)
        if share.status == "accepted" and share.is_block:
            self.blocks.append(share)

    def _add_failures(self, reports: Iterable[events.PoolReport]) -> None:
        for report in reports:
            if report.failures > self._failures.get(report.number, 0):
                self._failures[report.number] = report.failures
                self._add(PoolFailed(pool=report.url, reason=report.error or ""))


def _job_of(started: events.JobStarted) -> Job:
    job = started.job
    return Job(
        pool=str(started.pool.url),
        algorithm=job.algorithm.name,
        id=job.id,
        height=job.height,
        difficulty=float(job.difficulty),
        clean=job.clean,
    )


def _share_of(outcome: Outcome, pool: Pool) -> Share:
    share, job = outcome.share, outcome.share.job
    return Share(
        pool=str(pool.url),
        algorithm=job.algorithm.name,
        job=job.id,
        height=job.height,
        difficulty=float(job.difficulty),
        device=share.device,
        nonce=share.nonce,
        header=share.header,
        digest=share.digest,
        status=outcome.status.value,
        reason=outcome.reason,
        delay=outcome.delay,
        is_block=share.is_block,
        block_id=block_id(share),
    )
