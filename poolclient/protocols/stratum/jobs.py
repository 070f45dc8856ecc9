"""The jobs of one connection, and the terms on which each was given.

A change of difficulty or extranonce applies from the next job; jobs already given keep theirs.
There are two exceptions. A pool that sends its first job just ahead of its first difficulty means
that difficulty for it, not the default of 1. And some enforce a new difficulty at once, which the
operator may tell us, and which otherwise shows in the first share that is rejected after a raise.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

from poolclient.algorithms import family_of, for_input
from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.model.target import Target
from poolclient.protocols.common.coinbase import CoinbaseTemplate
from poolclient.protocols.common.fields import swap_words
from poolclient.protocols.stratum.messages import Extranonce, Notify

REMEMBERED_JOBS = 32
OPENING_SECONDS = 2


@dataclass(frozen=True)
class _Notification:
    """A notification, with the terms that stood when it came."""

    notify: Notify
    difficulty: Fraction | None
    extranonce: Extranonce | None
    time: float


class JobBook:
    def __init__(self, pool: Pool) -> None:
        self._algorithm, self._is_immediate = pool.algorithm, pool.immediate_difficulty
        self._one = family_of(pool.algorithm).difficulty_one // pool.difficulty_multiplier
        self._tip: bytes | None = None
        self._difficulty: Fraction | None = None
        self._extranonce: Extranonce | None = None
        self._latest: _Notification | None = None
        self._latest_is_new = False
        self._live: dict[str, tuple[Job, CoinbaseTemplate, str | int]] = {}
        self.current: Job | None = None
        self.raises_at_once = False

    def subscribed(self, extranonce: Extranonce, earlier: "JobBook | None") -> None:
        """The answer to subscribe may come after a job, and after a newer extranonce."""
        self._extranonce = self._extranonce or extranonce
        if earlier and earlier._extranonce == self._extranonce:  # Its session goes on.
            self._live, self._tip = earlier._live, earlier._tip
        if self._latest and self._latest.extranonce is None:
            self._latest = replace(self._latest, extranonce=extranonce)

    def set_extranonce(self, extranonce: Extranonce) -> None:
        self._extranonce = extranonce

    def set_difficulty(self, difficulty: Fraction, now: float) -> None:
        latest, is_first = self._latest, self._difficulty is None
        self._difficulty = difficulty
        if latest and is_first and (self.current is None or now - latest.time < OPENING_SECONDS):
            self._latest, self._latest_is_new = replace(latest, difficulty=difficulty), True
        if self._is_immediate or self.raises_at_once:
            self._apply_to_earlier_jobs(difficulty)

    def apply_raises_at_once_if_it_explains(self, rejected: Share) -> bool:
        """Tell whether the share met only the difficulty from before a raise, the first time."""
        difficulty = self._difficulty
        if self._is_immediate or self.raises_at_once or difficulty is None:
            return False
        if Target.from_difficulty(difficulty, self._one).met_by(rejected.digest):
            return False
        self.raises_at_once = True
        self._apply_to_earlier_jobs(difficulty)
        return True

    def _apply_to_earlier_jobs(self, difficulty: Fraction) -> None:
        """A lower difficulty waits for the next job, unless the operator has said otherwise."""
        target, latest = Target.from_difficulty(difficulty, self._one), self._latest
        if latest and (self._is_immediate or difficulty > (latest.difficulty or 1)):
            self._latest, self._latest_is_new = replace(latest, difficulty=difficulty), True
        for key, (job, template, job_id) in self._live.items():
            if self._is_immediate or difficulty > job.difficulty:
                self._live[key] = (
                    replace(job, target=target, difficulty=difficulty),
                    template,
                    job_id,
                )

    def notify(self, notify: Notify, now: float) -> None:
        self._latest = _Notification(notify, self._difficulty, self._extranonce, now)
        self._latest_is_new = True

    def next_job(self) -> Job | None:
        """The job to move to, if there is a new one."""
        latest, before = self._latest, self.current
        if not (self._latest_is_new and latest and latest.extranonce):
            return None
        self._latest_is_new = False
        notify, difficulty = latest.notify, latest.difficulty or Fraction(1)
        template = CoinbaseTemplate(
            version=notify.version,
            previous=swap_words(notify.prevhash),
            before=notify.coinb1 + latest.extranonce.extranonce1,
            extranonce2_size=latest.extranonce.extranonce2_size,
            after=notify.coinb2,
            branches=notify.branches,
            time=notify.ntime,
            bits=notify.nbits,
            may_roll_time=self._algorithm.is_settled,  # A later time might change the N-factor.
        )
        job = Job(
            id=str(notify.job_id),
            algorithm=for_input(self._algorithm, template.header(0).data),
            template=template,
            target=Target.from_difficulty(difficulty, self._one),
            difficulty=difficulty,
            network_target=Target.from_bits(notify.nbits, self._one),
            previous_hash=template.previous,
            clean=notify.clean or self._tip != template.previous,
        )
        if job.clean:
            self._live.clear()
        self._live.pop(job.id, None)
        self._live[job.id] = job, template, notify.job_id
        if len(self._live) > REMEMBERED_JOBS:
            del self._live[next(iter(self._live))]
        self.current, self._tip = job, job.previous_hash
        self._latest = replace(latest, notify=notify.model_copy(update={"clean": False}))
        return None if before and job == replace(before, clean=job.clean) else job

    def submission(self, share: Share) -> list[str | int] | None:
        """The parameters of mining.submit after the user, or None if the pool would refuse it."""
        if share.job.id not in self._live:
            return None
        job, template, job_id = self._live[share.job.id]
        if not job.would_take(share):
            return None
        extranonce2, time = template.choices(share.index)
        return [job_id, extranonce2.hex(), f"{time:08x}", f"{share.nonce:08x}"]
