"""Everything the daemon knows about how mining is going. Snapshots are made from this alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from poolclient.core.algorithm import Algorithm
from poolclient.core.goal import Goal
from poolclient.core.job import Fate, Job, Outcome
from poolclient.core.meter import Meter

REMEMBERED_REFUSALS, LONGEST_REFUSAL = 8, 120


class PoolState(StrEnum):
    STANDBY = "standby"
    CONNECTING = "connecting"
    CONNECTED = "connected"
    """Logged in, and being mined."""
    PROBING = "probing"
    """Logged in and holding a job, to show that it can be gone back to."""
    FAILED = "failed"


class DeviceState(StrEnum):
    PREPARING = "preparing"
    IDLE = "idle"
    MINING = "mining"
    PAUSED = "paused"
    """Only in a snapshot: it has work, and no duty."""
    RESTARTING = "restarting"
    FAILED = "failed"


@dataclass(frozen=True)
class Limits:
    """All that holds the devices back."""

    paused: bool = False
    duty: float = 1.0
    watts: float | None = None
    temperature: float | None = None
    hysteresis: float = 0
    is_fallback: bool = False

    @property
    def allow_no_power(self) -> bool:
        return 0 in (self.duty, self.watts)


@dataclass(frozen=True)
class Reading:
    """In degrees Celsius, watts, joules from any zero, and a fraction of full speed."""

    temperature: float | None = None
    power: float | None = None
    energy: float | None = None
    fan: float | None = None

    @property
    def has_power(self) -> bool:
        return self.power is not None or self.energy is not None


@dataclass
class PoolRecord:
    url: str
    user: str
    algorithm: Algorithm
    state: PoolState = PoolState.STANDBY
    error: str | None = None
    job: Job | None = None
    connections: int = 0
    delay: float | None = None
    fates: Counter[Fate] = field(default_factory=Counter)
    redirected_to: str | None = None
    number: int = 0
    """Unlike its place in the list, this outlasts a reload."""
    chosen: bool = False
    failures: int = 0
    ready_since: float | None = None
    last_accepted: float | None = None
    difficulties: defaultdict[Fate, float] = field(default_factory=lambda: defaultdict(float))
    refusals: dict[str, int] = field(default_factory=dict)
    """How often each of the latest reasons was given, the newest last."""

    def settle(self, outcome: Outcome, now: float) -> None:
        self.difficulties[outcome.fate] += float(outcome.share.job.difficulty)
        if outcome.delay is not None:
            self.delay = outcome.delay
        if outcome.fate is Fate.ACCEPTED:
            self.last_accepted = now
        elif outcome.fate in (Fate.REJECTED, Fate.STALE):
            self._refused(outcome.reason)

    def _refused(self, reason: str) -> None:
        """Reasons that differ only in a hash or a long number are one."""
        reason = re.sub("[0-9a-fA-F]{8,}", "…", reason)[:LONGEST_REFUSAL]
        self.refusals[reason] = self.refusals.pop(reason, 0) + 1
        self.refusals = dict(list(self.refusals.items())[-REMEMBERED_REFUSALS:])


@dataclass(eq=False)
class DeviceRecord:
    number: int
    name: str
    state: DeviceState = DeviceState.PREPARING
    error: str | None = None
    pid: int | None = None
    hashes: Meter = field(default_factory=Meter)
    hardware_errors: int = 0
    faults: int = 0
    batch_done: float = 0.0
    batch_began: float = 0.0
    last_whole: tuple[float, float] | None = None
    """The count of hashes, and the time, when last none was half-done."""
    pci_address: str | None = None
    fates: Counter[Fate] = field(default_factory=Counter)
    duty: float = 1.0
    hot: bool = False
    reading: Reading = field(default_factory=Reading)
    read_at: float = 0.0
    joules: Meter = field(default_factory=Meter)
    sensors: set[str] = field(default_factory=set)
    """Those that have ever answered."""
    dials: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """Each launch setting in use, and after it the values that are worth trying."""

    @property
    def temperature(self) -> float | None:
        return self.reading.temperature

    def sensed(self, reading: Reading, now: float) -> float | None:
        """The watts drawn since the last reading. A counter of energy misses no burst."""
        before, seconds, watts = self.reading, now - self.read_at, reading.power
        self.reading, self.read_at = reading, now
        if before.energy and reading.energy and before.energy <= reading.energy and seconds > 0:
            watts = (reading.energy - before.energy) / seconds
        if watts is not None:
            self.joules.add(watts * seconds if before.has_power else 0, now)
        answers = {"temperature": reading.temperature is not None, "power": reading.has_power}
        self.sensors |= {name for name, answered in answers.items() if answered}
        return watts

    def advance(self, hashes: float, batch_done: float, now: float) -> None:
        self.hashes.add(hashes, now)
        if not 0 < self.batch_done < batch_done < 1:
            self.batch_began = now
        self.batch_done = batch_done
        if batch_done == 1:
            self.last_whole = self.hashes.total, now


@dataclass
class BrokerRecord:
    url: str
    connected: bool = False
    error: str | None = None


@dataclass
class Ledger:
    pools: list[PoolRecord] = field(default_factory=list)
    devices: list[DeviceRecord] = field(default_factory=list)
    fates: Counter[Fate] = field(default_factory=Counter)
    accepted_work: Meter = field(default_factory=Meter)
    """The hashes that accepted shares stand for."""
    blocks: int = 0
    delivered: int = 0
    """Shares that reached a pool which never answers."""
    best: dict[int, Goal] = field(default_factory=dict)
    """For each pool, the hardest goal that a hash has met."""
    limits: Limits = field(default_factory=Limits)
    found: int = 0
    """Shares, and hits discarded unchecked. Each has one fate, or is pending."""
    pending: int = 0
    reload_error: str | None = None
    former_hashes: float = 0
    former_joules: float = 0
    former_errors: int = 0
    """Of devices that a reload has taken away."""
    broker: BrokerRecord | None = None

    def use_devices(self, devices: list[DeviceRecord]) -> None:
        for former in set(self.devices) - set(devices):
            self.former_hashes += former.hashes.total
            self.former_joules += former.joules.total
            self.former_errors += former.hardware_errors
        self.devices = devices

    def discard_unchecked(self, job: Job, count: int) -> None:
        self.found += count
        self._count(job, Fate.DISCARDED, count)

    def note_hash(self, job: Job, digest: bytes) -> None:
        reached = job.goal.reached_by(digest)
        if job.pool not in self.best or reached.difficulty > self.best[job.pool].difficulty:
            self.best[job.pool] = reached

    def settle(self, outcome: Outcome, now: float) -> None:
        self.delivered += outcome.delivered
        if pool := self._count(outcome.share.job, outcome.fate, 1):
            pool.settle(outcome, now)
        for device in self.devices:
            device.fates[outcome.fate] += device.number == outcome.share.device
        if outcome.fate is Fate.ACCEPTED:
            self.accepted_work.add(outcome.share.job.goal.expected_hashes, now)
            self.blocks += outcome.share.is_block

    def _count(self, job: Job, fate: Fate, count: int) -> PoolRecord | None:
        self.fates[fate] += count
        if pool := next((pool for pool in self.pools if pool.number == job.pool), None):
            pool.fates[fate] += count
        return pool
