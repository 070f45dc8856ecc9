"""The miner's one channel: its jobs, each with the target and extranonce prefix that apply to it.

A job with no time is a future job, which waits until a new previous hash names it. A job keeps the
prefix that applied when it arrived, and the target that applied when it started.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeVar

from poolclient.algorithms import family_of, for_input
from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.model.target import Target
from poolclient.net.errors import SourceError
from poolclient.protocols.common.coinbase import SMALL_EXTRANONCE, CoinbaseTemplate
from poolclient.protocols.common.version_rolling import BIP320_MASK
from poolclient.protocols.stratum_v2 import messages as m
from poolclient.protocols.stratum_v2.templates import RootTemplate, Template, make_template

REMEMBERED_JOBS = 32
LONGEST_EXTRANONCE = 32
LAST_TIME = 2**32 - 1

Value = TypeVar("Value")


@dataclass(frozen=True)
class _Announced:
    message: m.NewJob
    prefix: bytes


@dataclass(frozen=True)
class _Started:
    announced: _Announced
    job: Job
    template: Template
    """The job's headers at its earliest time."""
    at: float


def _remember(jobs: dict[int, Value], number: int, value: Value) -> None:
    jobs.pop(number, None)
    jobs[number] = value
    if len(jobs) > REMEMBERED_JOBS:
        del jobs[next(iter(jobs))]


class Channel:
    def __init__(self, pool: Pool, opened: m.ChannelOpened, may_roll_version: bool) -> None:
        self._algorithm = pool.algorithm
        self.id, self._group, self._prefix = opened.channel, opened.group, opened.prefix
        self.is_extended, self._extranonce_size = False, 0
        if isinstance(opened, m.OpenExtendedMiningChannelSuccess):
            self.is_extended, self._extranonce_size = True, opened.extranonce_size
        if self._extranonce_size > LONGEST_EXTRANONCE:
            raise SourceError(f"it wants an extranonce of more than {LONGEST_EXTRANONCE} bytes")
        wants_rolling = pool.version_rolling or self._extranonce_size < SMALL_EXTRANONCE
        self._permitted_mask = BIP320_MASK if may_roll_version else 0
        self._version_mask = self._permitted_mask if wants_rolling else 0
        self.set_target(opened.target)
        self._tip: m.SetNewPrevHash | None = None
        self._future: dict[int, _Announced] = {}
        self._started: dict[int, _Started] = {}
        self._rolled_seconds = 0
        """How far the time of the latest job has been moved on."""

    def is_meant_by(self, channel: int) -> bool:
        return channel in (self.id, self._group)

    def regroup(self, message: m.SetGroupChannel) -> None:
        if self.id in message.channels:
            self._group = message.group
        elif self._group == message.group:
            self._group = None

    def set_target(self, value: int) -> None:
        if value == 0:
            raise SourceError("it sent a target of zero, which no share can meet")
        self._target = Target(value, family_of(self._algorithm).difficulty_one)

    def set_prefix(self, prefix: bytes) -> None:
        self._prefix = prefix

    def add_job(self, message: m.NewJob, now: float) -> Job | None:
        """Record a job, and return it if it starts at once."""
        if self.is_extended and isinstance(message, m.NewMiningJob):
            raise SourceError("it sent a standard job on an extended channel")
        announced = _Announced(message, self._prefix)
        if message.min_ntime is None or self._tip is None:
            _remember(self._future, message.job, announced)
            return None
        return self._start(announced, self._tip, now)

    def set_tip(self, tip: m.SetNewPrevHash, now: float) -> Job | None:
        """End every job but the one that is named, and return that, or None if it is unknown."""
        started = {number: each.announced for number, each in self._started.items()}
        named = (started | self._future).get(tip.job)
        self._tip, self._future, self._started = tip, {}, {}
        return self._start(named, tip, now) if named else None

    def permitted_mask(self, job: Job) -> int:
        """Return the version bits that the pool lets a job roll, whether or not we roll them."""
        if (started := self._started.get(int(job.id))) is None:
            return 0
        message = started.announced.message
        is_allowed = isinstance(message, m.NewMiningJob) or message.rolling_allowed
        return self._permitted_mask if is_allowed else 0

    @property
    def can_roll_time(self) -> bool:
        # The time is not rolled if the N-factor depends on it.
        return bool(self._started) and self._algorithm.is_settled

    def roll_time(self, now: float) -> Job | None:
        """Return the latest job with its time a second later, or None if that is not due yet.

        A header's time may advance only by the seconds that have passed since its job started.
        """
        latest, seconds = next(reversed(self._started.values())), self._rolled_seconds + 1
        time = latest.template.time + seconds
        if seconds > now - latest.at or time > LAST_TIME:
            return None
        self._rolled_seconds = seconds
        return replace(latest.job, template=replace(latest.template, time=time), clean=False)

    def submission(self, sequence: int, share: Share) -> m.SubmitShares | None:
        """Return the message that submits a share, or None if the share is not for a valid job."""
        template = share.job.template
        if not isinstance(template, CoinbaseTemplate | RootTemplate):
            return None
        number = int(share.job.id)
        started = self._started.get(number)
        if started is None or not self._would_take(started, share, template):
            return None
        version = template.version_at(share.index)
        fields = self.id, sequence, number, share.nonce, template.time, version
        if self.is_extended and isinstance(template, CoinbaseTemplate):
            return m.SubmitSharesExtended(*fields, template.choices(share.index)[0])
        return m.SubmitSharesStandard(*fields)

    @staticmethod
    def _would_take(started: _Started, share: Share, template: Template) -> bool:
        """Tell whether a share is for this job's work, with its time perhaps rolled forward."""
        rolled = replace(started.job, template=replace(started.template, time=template.time))
        return template.time >= started.template.time and rolled.would_take(share)

    def _start(self, announced: _Announced, tip: m.SetNewPrevHash, now: float) -> Job:
        message = announced.message
        template = make_template(
            message, tip, announced.prefix, self._extranonce_size, self._version_mask
        )
        job = Job(
            id=str(message.job),
            algorithm=for_input(self._algorithm, template.header(0).data),
            template=template,
            target=self._target,
            difficulty=Fraction(self._target.difficulty),
            network_target=Target.from_bits(tip.nbits, self._target.difficulty_one),
            previous_hash=tip.prev_hash,
            clean=not self._started,
        )
        _remember(self._started, message.job, _Started(announced, job, template, now))
        self._rolled_seconds = 0
        return job
