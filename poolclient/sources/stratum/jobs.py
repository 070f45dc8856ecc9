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
from poolclient.core.goal import Target
from poolclient.core.job import Job, Share
from poolclient.sources.coinbase import CoinbaseTemplate
from poolclient.sources.fields import swap_words
from poolclient.sources.stratum.messages import Extranonce, Notify

REMEMBERED_JOBS = 32
OPENING_SECONDS = 2


@dataclass(frozen=True)
class _Offer:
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
        self._offer: _Offer | None = None
        self._offer_is_new = False
        self._live: dict[str, tuple[Job, CoinbaseTemplate, str | int]] = {}
        self.current: Job | None = None
        self.raises_at_once = False

    def subscribed(self, extranonce: Extranonce, earlier: "JobBook | None") -> None:
        """The answer to subscribe may come after a job, and after a newer extranonce."""
        self._extranonce = self._extranonce or extranonce
        if earlier and earlier._extranonce == self._extranonce:  # Its session goes on.
            self._live, self._tip = earlier._live, earlier._tip
        if self._offer and self._offer.extranonce is None:
            self._offer = replace(self._offer, extranonce=extranonce)

    def set_extranonce(self, extranonce: Extranonce) -> None:
        self._extranonce = extranonce

    def set_difficulty(self, difficulty: Fraction, now: float) -> None:
        offer, is_first = self._offer, self._difficulty is None
        self._difficulty = difficulty
        if offer and is_first and (self.current is None or now - offer.time < OPENING_SECONDS):
            self._offer, self._offer_is_new = replace(offer, difficulty=difficulty), True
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
        goal, offer = Target.from_difficulty(difficulty, self._one), self._offer
        if offer and (self._is_immediate or difficulty > (offer.difficulty or 1)):
            self._offer, self._offer_is_new = replace(offer, difficulty=difficulty), True
        for key, (job, template, job_id) in self._live.items():
            if self._is_immediate or difficulty > job.difficulty:
                self._live[key] = replace(job, goal=goal, difficulty=difficulty), template, job_id

    def notify(self, notify: Notify, now: float) -> None:
        self._offer = _Offer(notify, self._difficulty, self._extranonce, now)
        self._offer_is_new = True

    def next_job(self) -> Job | None:
        """The job to move to, if there is a new one."""
        offer, before = self._offer, self.current
        if not (self._offer_is_new and offer and offer.extranonce):
            return None
        self._offer_is_new = False
        notify, difficulty = offer.notify, offer.difficulty or Fraction(1)
        template = CoinbaseTemplate(
            version=notify.version,
            previous=swap_words(notify.prevhash),
            before=notify.coinb1 + offer.extranonce.extranonce1,
            extranonce2_size=offer.extranonce.extranonce2_size,
            after=notify.coinb2,
            branches=notify.branches,
            time=notify.ntime,
            bits=notify.nbits,
            may_roll_time=self._algorithm.schedule is None,  # It might cross into another N-factor.
        )
        job = Job(
            id=str(notify.job_id),
            algorithm=for_input(self._algorithm, template.message(0).data),
            template=template,
            goal=Target.from_difficulty(difficulty, self._one),
            difficulty=difficulty,
            network_goal=Target.from_bits(notify.nbits, self._one),
            tip=template.previous,
            clean=notify.clean or self._tip != template.previous,
        )
        if job.clean:
            self._live.clear()
        self._live.pop(job.id, None)
        self._live[job.id] = job, template, notify.job_id
        if len(self._live) > REMEMBERED_JOBS:
            del self._live[next(iter(self._live))]
        self.current, self._tip = job, job.tip
        self._offer = replace(offer, notify=notify.model_copy(update={"clean": False}))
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
