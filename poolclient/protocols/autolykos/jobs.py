"""The jobs of one connection to an Ergo pool, each with its target and its nonce prefix.

A new height makes all earlier jobs stale, whatever the job's clean flag says. A d that makes shares
harder applies at once, because ErgoStratumServer judges every job by its latest d. One that makes
them easier waits for the next job, unless it is the first or `immediate_difficulty` is set.
"""

from dataclasses import replace
from fractions import Fraction

from poolclient.algorithms.autolykos import CURVE_ORDER
from poolclient.config.pool import Pool
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Job, Share
from poolclient.model.target import Target
from poolclient.protocols.autolykos.messages import Notify
from poolclient.protocols.autolykos.target import targets_for
from poolclient.protocols.common.header_hash import (
    HeaderHash,
    nonce_digits,
    nonces_for,
    random_nonces,
)
from poolclient.protocols.ethash.jobs import JobBook


def job_for(
    algorithm: Algorithm, job_id: str, height: int, message: bytes, target: Target, nonces: range
) -> Job:
    """Make a clean job for a pool or a node. Its difficulty is in Ergo's unit, one hash."""
    return Job(
        id=job_id,
        algorithm=algorithm.at_height(height),
        template=HeaderHash(message),
        target=target,
        difficulty=Fraction(CURVE_ORDER, target.value + 1),
        # A miner is never sent the previous block's hash, so the height stands in for it.
        previous_hash=height.to_bytes(32),
        nonces=nonces,
        height=height,
    )


class AutolykosJobs:
    """Turns a connection's notifications into jobs, and remembers those that still take shares."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._book = pool, JobBook()
        self._without_prefix = random_nonces()
        self._d: Fraction | None = None
        self._notify: Notify | None = None
        self._next_prefix: str | None = None
        self.prefix = ""
        """The prefix of every job that takes shares, since a job with another one is clean."""

    @property
    def latest(self) -> Job | None:
        return self._book.latest

    def subscribed(self, prefix: str) -> None:
        """Record the prefix from the first answer to mining.subscribe.

        That answer may come after a job, and after a mining.set_extranonce, which then takes
        precedence.
        """
        if self._next_prefix is None:
            self._next_prefix = prefix
        if self.latest is None:
            self._start_the_notified_job()

    def set_prefix(self, prefix: str) -> None:
        """Use this prefix from the next job."""
        self._next_prefix = prefix

    def renew_prefix(self, prefix: str) -> None:
        """Use this prefix at once, for the job that is being mined."""
        self._next_prefix = prefix
        self._start_the_notified_job()

    def notify(self, notify: Notify) -> None:
        self._notify = notify
        self._start_the_notified_job()

    def set_d(self, d: Fraction) -> None:
        applies_at_once = self._d is None or self._pool.immediate_difficulty
        self._d = d
        if self._notify is None or self.latest is None:
            return
        job = self._make_job(self._notify, clean=False)
        if applies_at_once:
            self._book.add(job, self._notify.job_id)
        self._book.retarget(self._targets(self._notify)[0], job.difficulty, not applies_at_once)

    def next_job(self) -> Job | None:
        return self._book.take_new_job()

    def submission(self, share: Share) -> list[str | int] | None:
        """Return mining.submit's parameters after the user, or None if the share is stale.

        Some pools read only the miner's part of the nonce, and others judge the whole nonce.
        """
        if (job_id := self._book.id_for(share)) is None:
            return None
        nonce = nonce_digits(share.nonce)
        return [job_id, nonce.removeprefix(self.prefix), "", nonce]

    def _start_the_notified_job(self) -> None:
        notify, before = self._notify, self.latest
        if notify is None or self._next_prefix is None:
            return
        self.prefix = self._next_prefix
        is_new_height = before is None or before.height != notify.height
        self._book.add(self._make_job(notify, notify.clean or is_new_height), notify.job_id)

    def _targets(self, notify: Notify) -> tuple[Target, Target | None]:
        return targets_for(notify.b, self._d or Fraction(1))

    def _make_job(self, notify: Notify, clean: bool) -> Job:
        target, network_target = self._targets(notify)
        nonces = nonces_for(self.prefix, self._without_prefix)
        job_id, algorithm = str(notify.job_id), self._pool.algorithm
        job = job_for(algorithm, job_id, notify.height, notify.message, target, nonces)
        return replace(job, network_target=network_target, clean=clean)
