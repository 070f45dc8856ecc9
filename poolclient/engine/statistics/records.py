"""The counters and meters behind the snapshot. Nothing outside this package may import them."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from poolclient.engine.statistics.meter import Meter
from poolclient.engine.statistics.share_checks import AnswerCheck, RateCheck, RejectionCheck
from poolclient.events import BrokerChanged, DeviceReport, HashesDone, PoolReport, SensorRead
from poolclient.model.device import DeviceInfo, Reading
from poolclient.model.job import Outcome, Share, ShareStatus
from poolclient.model.states import Limits
from poolclient.model.target import TargetLike

REMEMBERED_REASONS, LONGEST_REASON = 8, 120
LOST = ShareStatus.REJECTED, ShareStatus.STALE, ShareStatus.DISCARDED


@dataclass
class PoolRecord:
    shares: Counter[ShareStatus] = field(default_factory=Counter)
    difficulties: defaultdict[ShareStatus, float] = field(
        default_factory=lambda: defaultdict(float)
    )
    rejections: dict[str, int] = field(default_factory=dict)
    """The count of each recent rejection reason, with the most recently given reason last."""
    delay: float | None = None
    last_accepted: float | None = None
    best: TargetLike | None = None
    rejection_check: RejectionCheck = field(default_factory=RejectionCheck)
    answer_check: AnswerCheck = field(default_factory=AnswerCheck)
    rate_check: RateCheck = field(default_factory=RateCheck)

    def fails_shares(self, now: float) -> bool:
        return self.rejection_check.has_failed(now) or self.answer_check.has_failed(now)

    def add_share(self, share: Share, now: float) -> None:
        if not share.job.is_solo:
            self.answer_check.add_share(now)
            self.rate_check.find()

    def add_discarded_hits(self, count: int) -> None:
        self.shares[ShareStatus.DISCARDED] += count
        self.rate_check.find_and_lose(count)

    def add(self, outcome: Outcome, now: float) -> None:
        self._check(outcome, now)
        self.shares[outcome.status] += 1
        self.difficulties[outcome.status] += float(outcome.share.job.difficulty)
        if outcome.delay is not None:
            self.delay = outcome.delay
        if outcome.status is ShareStatus.ACCEPTED:
            self.last_accepted = now
        elif outcome.status in (ShareStatus.REJECTED, ShareStatus.STALE):
            self._add_rejection(outcome.reason)

    def _check(self, outcome: Outcome, now: float) -> None:
        self.rejection_check.add(outcome, now)
        self.answer_check.add(outcome, now)
        if self.fails_shares(now):
            # These lost shares are explained, and must not be held against the pool afterwards.
            self.rate_check = RateCheck()
        elif outcome.status in LOST and not outcome.share.job.is_solo:
            self.rate_check.lose()

    def _add_rejection(self, reason: str) -> None:
        """Count a rejection, merging reasons that differ only in a hash or a long number."""
        reason = re.sub("[0-9a-fA-F]{8,}", "…", reason)[:LONGEST_REASON]
        self.rejections[reason] = self.rejections.pop(reason, 0) + 1
        self.rejections = dict(list(self.rejections.items())[-REMEMBERED_REASONS:])


@dataclass
class DeviceRecord:
    info: DeviceInfo
    report: DeviceReport
    hashes: float = 0
    rate: Meter = field(default_factory=Meter)
    """The hashrate meter, which counts only the hashes of the device's present algorithm."""
    batch_done: float = 0.0
    batch_began: float = 0.0
    shares: Counter[ShareStatus] = field(default_factory=Counter)
    unreported_hashes: float = 0
    """The hashes of an unfinished batch, whose shares cannot have been reported yet."""
    hardware_errors: int = 0
    last_hardware_errors: tuple[float, float] = (-math.inf, -math.inf)
    """When the last two hardware errors were found, the earlier one first."""
    faults: int = 0
    duty: float = 1.0
    hot: bool = False
    reading: Reading = field(default_factory=Reading)
    read_at: float = 0.0
    joules: Meter = field(default_factory=Meter)
    sensors: set[str] = field(default_factory=set)
    """Which of "temperature" and "power" the device has ever given a reading for."""

    def add_hashes(self, done: HashesDone, now: float) -> None:
        self.hashes += done.count
        if done.algorithm != self.report.algorithm:
            return
        self.rate.add(done.count, now)
        is_same_batch = 0 < self.batch_done < done.batch_done < 1
        if not is_same_batch:
            self.batch_began = now
        self.batch_done = done.batch_done

    def take_searched_hashes(self, done: HashesDone) -> float:
        """Return the hashes whose shares are now due. Call this before `add_hashes`."""
        self.unreported_hashes += done.count
        if self.batch_done <= done.batch_done < 1:
            return 0
        searched, self.unreported_hashes = self.unreported_hashes, 0
        return searched

    def add_hardware_error(self, now: float) -> None:
        self.hardware_errors += 1
        self.last_hardware_errors = self.last_hardware_errors[1], now

    def add_reading(self, read: SensorRead, now: float) -> None:
        self.reading, self.read_at = read.reading, now
        if read.joules is not None:
            self.joules.add(read.joules, now)
        if read.reading.temperature is not None:
            self.sensors.add("temperature")
        if read.reading.has_power:
            self.sensors.add("power")


@dataclass
class AlgorithmRecord:
    hashes: float = 0
    accepted_hashes: float = 0
    """The number of hashes that it takes on average to find the shares that were accepted."""
    accepted_rate: Meter = field(default_factory=Meter)
    """The meter of `accepted_hashes`.

    It is reset when a device starts the algorithm while no other device is mining or preparing it.
    """


@dataclass
class Records:
    reports: tuple[PoolReport, ...] = ()
    pools: defaultdict[int, PoolRecord] = field(default_factory=lambda: defaultdict(PoolRecord))
    devices: dict[int, DeviceRecord] = field(default_factory=dict)
    algorithms: defaultdict[str, AlgorithmRecord] = field(
        default_factory=lambda: defaultdict(AlgorithmRecord)
    )
    shares: Counter[ShareStatus] = field(default_factory=Counter)
    found: int = 0
    """The number of shares found, plus the hits that were discarded before verification.

    Each is eventually counted in `shares` under exactly one status.
    """
    delivered: int = 0
    """The number of shares that were sent to a pool whose protocol never answers shares."""
    blocks: int = 0
    hardware_errors: int = 0
    joules: float = 0
    limits: Limits = field(default_factory=Limits)
    reload_error: str | None = None
    broker: BrokerChanged = field(default_factory=lambda: BrokerChanged(None))

    def devices_on(self, algorithm: str) -> list[DeviceRecord]:
        return [device for device in self.devices.values() if device.report.algorithm == algorithm]

    def devices_at(self, pool: PoolReport) -> list[DeviceRecord]:
        """List the devices that are routed to a pool, and are mining or preparing its algorithm."""
        on_its_algorithm = self.devices_on(pool.present_algorithm.name)
        return [device for device in on_its_algorithm if device.info.number in pool.devices]

    def devices_allowed_at(self, pool: PoolReport) -> list[DeviceRecord]:
        return [device for device in self.devices.values() if device.info.is_among(pool.allowed)]
