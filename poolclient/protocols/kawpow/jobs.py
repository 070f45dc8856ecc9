"""The jobs of one KawPow connection, each with the nonce prefix that applies to it.

A job carries its own target. A new prefix applies from the next job, and jobs already sent keep
theirs. Hash markets change coin between any two jobs, so the height may jump either way.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

from poolclient.algorithms import family_of
from poolclient.algorithms.common.dag import DagAlgorithm
from poolclient.model.job import Job, Share
from poolclient.model.target import Target
from poolclient.protocols.common.header_hash import (
    HeaderHash,
    nonce_digits,
    nonces_for,
    random_nonces,
)
from poolclient.protocols.kawpow.messages import Notify

REMEMBERED_JOBS = 32


@dataclass(frozen=True)
class _Notification:
    """A job notification, with its algorithm and the prefix that applied when it came."""

    notify: Notify
    algorithm: DagAlgorithm
    prefix: str | None


class KawpowJobs:
    """Turns a connection's notifications into jobs, and remembers those that still take shares."""

    def __init__(self) -> None:
        self._prefix: str | None = None
        self._without_prefix = random_nonces()
        self._waiting: _Notification | None = None
        self._current: Job | None = None
        self._live: dict[str, tuple[Job, Notify]] = {}

    def subscribed(self, prefix: str) -> None:
        """Record the prefix from the answer to mining.subscribe.

        That answer may come after a job, and after a mining.set_extranonce, which then takes
        precedence.
        """
        if self._prefix is None:
            self._prefix = prefix
        if self._waiting and self._waiting.prefix is None:
            self._waiting = replace(self._waiting, prefix=prefix)

    def set_prefix(self, prefix: str) -> None:
        self._prefix = prefix

    def notify(self, notify: Notify, algorithm: DagAlgorithm) -> None:
        self._waiting = _Notification(notify, algorithm, self._prefix)

    def next_job(self) -> Job | None:
        """Make the latest notification the current job, and return that job if it is new."""
        waiting, before = self._waiting, self._current
        if waiting is None or waiting.prefix is None:
            return None
        self._waiting = None
        nonces = nonces_for(waiting.prefix, self._without_prefix)
        job = self._current = _make_job(waiting.notify, waiting.algorithm, nonces, before)
        if job.clean:
            self._live.clear()
        self._live.pop(job.id, None)
        self._live[job.id] = job, waiting.notify
        if len(self._live) > REMEMBERED_JOBS:
            del self._live[next(iter(self._live))]
        is_repeat = before is not None and job == replace(before, clean=job.clean)
        return None if is_repeat else job

    def submission(self, share: Share) -> list[str | int] | None:
        """Return mining.submit's parameters after the user, or None if the share is stale.

        The nonce is sent whole, with its prefix. Each value needs its 0x, because pools cut off the
        first two characters without looking at them.
        """
        if share.job.id not in self._live:
            return None
        job, notify = self._live[share.job.id]
        if not job.would_take(share):
            return None
        values = nonce_digits(share.nonce), notify.header_hash.hex(), share.mix.hex()
        return [notify.job_id, *(f"0x{value}" for value in values)]


def _make_job(notify: Notify, algorithm: DagAlgorithm, nonces: range, before: Job | None) -> Job:
    """Make a job from a notification. `before` is the connection's previous job."""
    difficulty_one = family_of(algorithm).difficulty_one
    network_target = None
    if notify.bits:
        network_target = replace(Target.from_bits(notify.bits, difficulty_one), byte_order="big")
    return Job(
        id=str(notify.job_id),
        algorithm=algorithm,
        template=HeaderHash(notify.header_hash),
        target=Target(notify.target, difficulty_one, "big"),
        difficulty=Fraction(difficulty_one, notify.target),
        network_target=network_target,
        # A pool never sends the previous block's hash, so the height stands in for it.
        previous_hash=notify.height.to_bytes(8, "big"),
        clean=notify.clean or before is None or before.height != notify.height,
        nonces=nonces,
        height=notify.height,
    )
