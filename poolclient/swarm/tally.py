"""Counts what a swarm's miners see, and makes the report of it."""

import re
from collections import Counter
from collections.abc import Hashable

from pydantic import BaseModel

from poolclient.model.job import Job, Outcome, ShareStatus
from poolclient.swarm.percentiles import Delays, Percentiles

MOST_REASONS, REMEMBERED_BLOCKS = 16, 256
HASH_OR_FRACTION = re.compile(r"[0-9a-fA-F]{8,}|(?<![\w.])\d*\.\d+(?!\.?\d)")
"""This matches a long hex number or a decimal fraction, but no part of an IP address."""


class Report(BaseModel, frozen=True):
    """The result of a swarm. Its JSON form is public, so no field may be renamed or removed."""

    miners: int
    seconds: float
    logged_in: int
    """The number of miners that were given a job at least once."""
    connections: int
    failures: dict[str, int]
    """For each reason, the number of connections that failed or that the pool ended."""
    shares_due: int
    shares_sent: int
    accepted: int
    rejected: int
    stale: int
    unanswered: int
    discarded: int
    rejections: dict[str, int]
    login_delay: Percentiles | None
    answer_delay: Percentiles | None
    job_spread: Percentiles | None
    """How long after the first miner each of the others got the job of a new block."""
    storm_delay: Percentiles | None
    """How long after the reconnect storm each miner had a job again."""
    own_delay: Percentiles | None
    """How late the swarm's own event loop ran. Every other delay may include this much."""
    difficulty: float | None
    hashrate: float
    hashrate_needed: float
    difficulty_too_high: bool


class Tally:
    def __init__(self) -> None:
        self.logged_in = self.connections = self.submitted = 0
        self.shares = Counter[ShareStatus]()
        self.failures, self.rejections = Counter[str](), Counter[str]()
        self.login_delay, self.answer_delay, self.job_spread = Delays(), Delays(), Delays()
        self.storm_delay, self.own_delay = Delays(), Delays()
        self._first_arrivals: dict[Hashable, float] = {}

    def add_outcome(self, outcome: Outcome, reason: str) -> None:
        self.shares[outcome.status] += 1
        if outcome.delay is not None:
            self.answer_delay.add(outcome.delay)
        if outcome.status in (ShareStatus.REJECTED, ShareStatus.STALE):
            _count_reason(self.rejections, reason)

    def add_failure(self, reason: str) -> None:
        _count_reason(self.failures, reason)

    def add_job(self, job: Job, before: Job, now: float) -> None:
        """Time a job's arrival, if it is for another block than the same miner's job `before`."""
        block = _block_of(job)
        if block == _block_of(before):
            return
        if block in self._first_arrivals:
            self.job_spread.add(now - self._first_arrivals[block])
            return
        self._first_arrivals[block] = now
        if len(self._first_arrivals) > REMEMBERED_BLOCKS:
            del self._first_arrivals[next(iter(self._first_arrivals))]


def _block_of(job: Job) -> Hashable:
    """Return what all miners' jobs for one block share. Job ids often differ between miners."""
    return job.previous_hash or job.height or job.template.header(0)


def _count_reason(counts: Counter[str], reason: str) -> None:
    """Count a reason, merging those that differ only in a hash or a number."""
    reason = HASH_OR_FRACTION.sub("…", reason)
    has_room = reason in counts or len(counts) < MOST_REASONS
    counts[reason if has_room else "other reasons"] += 1
