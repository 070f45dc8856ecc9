"""Everything the daemon knows about how mining is going. Snapshots are made from this alone."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from poolclient.core.algorithm import Algorithm
from poolclient.core.goal import Goal
from poolclient.core.job import Fate, Job, Outcome
from poolclient.core.meter import Meter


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
    RESTARTING = "restarting"
    FAILED = "failed"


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

    def advance(self, hashes: float, batch_done: float, now: float) -> None:
        self.hashes.add(hashes, now)
        if not 0 < self.batch_done < batch_done < 1:
            self.batch_began = now
        self.batch_done = batch_done
        if batch_done == 1:
            self.last_whole = self.hashes.total, now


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
    paused: bool = False
    found: int = 0
    """Shares, and hits discarded unchecked. Each has one fate, or is pending."""
    pending: int = 0
    reload_error: str | None = None
    former_hashes: float = 0
    former_errors: int = 0
    """Of devices that a reload has taken away."""

    def use_devices(self, devices: list[DeviceRecord]) -> None:
        for former in set(self.devices) - set(devices):
            self.former_hashes += former.hashes.total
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
        pool = self._count(outcome.share.job, outcome.fate, 1)
        if pool and outcome.delay is not None:
            pool.delay = outcome.delay
        if outcome.fate is Fate.ACCEPTED:
            self.accepted_work.add(outcome.share.job.goal.expected_hashes, now)
            self.blocks += outcome.share.is_block

    def _count(self, job: Job, fate: Fate, count: int) -> PoolRecord | None:
        self.fates[fate] += count
        if pool := next((pool for pool in self.pools if pool.number == job.pool), None):
            pool.fates[fate] += count
        return pool
