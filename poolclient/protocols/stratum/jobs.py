"""The jobs of one Stratum connection, each with the difficulty and extranonce that apply to it.

A change of difficulty or extranonce applies from the next job; jobs already sent keep theirs. There
are two exceptions. If a pool sends its first job just before its first difficulty, that difficulty
applies to the job, not the default of 1. And some pools enforce a new difficulty at once. The
operator can configure that; otherwise it is detected from the first share that is rejected after
the difficulty has risen.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

from poolclient.algorithms import family_of, for_input
from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.model.target import Target
from poolclient.protocols.common.coinbase import CoinbaseTemplate
from poolclient.protocols.common.fields import swap_words
from poolclient.protocols.common.version_rolling import BIP320_MASK
from poolclient.protocols.stratum.messages import Extranonce, Notify

REMEMBERED_JOBS = 32
OPENING_SECONDS = 2


@dataclass(frozen=True)
class _Notification:
    """A job notification, with the difficulty and extranonce that applied when it came."""

    notify: Notify
    difficulty: Fraction | None
    extranonce: Extranonce | None
    time: float


class JobBook:
    """Turns a connection's notifications into jobs, and remembers those that still take shares."""

    def __init__(self, pool: Pool, first_roll: int) -> None:
        self._first_roll = first_roll
        self._algorithm, self._is_immediate = pool.algorithm, pool.immediate_difficulty
        self._difficulty_one = (
            family_of(pool.algorithm).difficulty_one // pool.difficulty_multiplier
        )
        self._tip: bytes | None = None
        self._difficulty: Fraction | None = None
        self._extranonce: Extranonce | None = None
        self._latest: _Notification | None = None
        self._latest_is_new = False
        self._live: dict[str, tuple[Job, CoinbaseTemplate, str | int]] = {}
        self.current: Job | None = None
        self.version_mask: int | None = None
        """The version bits that the pool lets us roll, or None if it has not agreed to that."""
        self.raises_at_once = False
        """Whether the pool has been seen to apply a raised difficulty to jobs already sent."""

    def subscribed(self, extranonce: Extranonce, earlier: "JobBook | None") -> None:
        """Record the extranonce from the answer to mining.subscribe.

        That answer may come after a job, and after a mining.set_extranonce, which then takes
        precedence. `earlier` holds the last connection's jobs, which stay valid if the extranonce
        is unchanged.
        """
        self._extranonce = self._extranonce or extranonce
        if earlier and earlier._extranonce == self._extranonce:  # The session has resumed.
            self._live, self._tip = earlier._live, earlier._tip
        if self._latest and self._latest.extranonce is None:
            self._latest = replace(self._latest, extranonce=extranonce)

    def set_extranonce(self, extranonce: Extranonce) -> None:
        self._extranonce = extranonce

    def set_version_mask(self, mask: int) -> None:
        """Change the mask, which applies at once, even to the current job."""
        self.version_mask, self._latest_is_new = mask, True

    def set_difficulty(self, difficulty: Fraction, now: float) -> None:
        latest, is_first = self._latest, self._difficulty is None
        self._difficulty = difficulty
        if latest and is_first and (self.current is None or now - latest.time < OPENING_SECONDS):
            self._latest, self._latest_is_new = replace(latest, difficulty=difficulty), True
        if self._is_immediate or self.raises_at_once:
            self._apply_to_earlier_jobs(difficulty)

    def misses_a_raised_difficulty(self, rejected: Share) -> bool:
        """Tell whether a rejected share shows that the pool enforces a raised difficulty at once.

        The answer is False if new difficulties are already applied at once.
        """
        if self._is_immediate or self.raises_at_once or self._difficulty is None:
            return False
        return not Target.from_difficulty(self._difficulty, self._difficulty_one).met_by(
            rejected.digest
        )

    def apply_raises_at_once(self) -> None:
        """Apply the current difficulty, and every later raise, to the jobs already sent."""
        self.raises_at_once = True
        if self._difficulty is not None:
            self._apply_to_earlier_jobs(self._difficulty)

    def _apply_to_earlier_jobs(self, difficulty: Fraction) -> None:
        """Apply a difficulty to the jobs already sent.

        A lower difficulty waits for the next job, unless `immediate_difficulty` is set.
        """
        target, latest = Target.from_difficulty(difficulty, self._difficulty_one), self._latest
        if latest and (self._is_immediate or difficulty > (latest.difficulty or 1)):
            self._latest, self._latest_is_new = replace(latest, difficulty=difficulty), True
        for key, (job, template, job_id) in self._live.items():
            if self._is_immediate or difficulty > job.difficulty:
                updated = replace(job, target=target, difficulty=difficulty)
                self._live[key] = updated, template, job_id

    def notify(self, notify: Notify, now: float) -> None:
        if self.current is None and self._latest and self._latest.notify.clean:
            # This notification replaces a clean job that came before the login and was never mined,
            # so it must be clean too.
            notify = notify.model_copy(update={"clean": True})
        self._latest = _Notification(notify, self._difficulty, self._extranonce, now)
        self._latest_is_new = True

    def next_job(self) -> Job | None:
        """Make the latest notification the current job, and return that job if it is new."""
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
            # The time is not rolled if the N-factor depends on it.
            may_roll_time=self._algorithm.is_settled,
            # Some pools answer with their own mask, which may be wider than the one asked for.
            version_mask=(self.version_mask or 0) & BIP320_MASK,
            first_roll=self._first_roll,
        )
        job = Job(
            id=str(notify.job_id),
            algorithm=for_input(self._algorithm, template.header(0).data),
            template=template,
            target=Target.from_difficulty(difficulty, self._difficulty_one),
            difficulty=difficulty,
            network_target=Target.from_bits(notify.nbits, self._difficulty_one),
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
        is_repeat = before is not None and job == replace(before, clean=job.clean)
        return None if is_repeat else job

    def submission(self, share: Share) -> list[str | int] | None:
        """Return mining.submit's parameters after the user, or None if the share is stale.

        A share also counts as stale if its job's id has been reused for other work, if it misses
        a difficulty that has since been raised, or if it rolls a bit that is no longer allowed.
        """
        mined = share.job.template
        if share.job.id not in self._live or not isinstance(mined, CoinbaseTemplate):
            return None
        job, template, job_id = self._live[share.job.id]
        job = replace(job, template=replace(template, version_mask=mined.version_mask))
        version, mask = mined.version_at(share.index), self.version_mask
        if not job.would_take(share) or (version ^ mined.version) & ~(mask or 0):
            return None
        extranonce2, time = mined.choices(share.index)
        params = [job_id, extranonce2.hex(), f"{time:08x}", f"{share.nonce:08x}"]
        return params if mask is None else [*params, f"{version & mask:08x}"]
