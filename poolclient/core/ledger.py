"""Everything the daemon knows about how mining is going. Snapshots are made from this alone."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from poolclient.core.algorithm import Algorithm
from poolclient.core.job import Fate, Job, Outcome
from poolclient.core.meter import Meter


class PoolState(StrEnum):
    STANDBY = "standby"
    CONNECTING = "connecting"
    CONNECTED = "connected"
    """Logged in, and holding a job."""
    FAILED = "failed"


class DeviceState(StrEnum):
    PREPARING = "preparing"
    IDLE = "idle"
    MINING = "mining"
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


@dataclass
class DeviceRecord:
    number: int
    name: str
    state: DeviceState = DeviceState.PREPARING
    error: str | None = None
    pid: int | None = None
    hashes: Meter = field(default_factory=Meter)
    hardware_errors: int = 0


@dataclass
class Ledger:
    pools: list[PoolRecord] = field(default_factory=list)
    devices: list[DeviceRecord] = field(default_factory=list)
    fates: Counter[Fate] = field(default_factory=Counter)
    accepted_work: Meter = field(default_factory=Meter)
    """The hashes that accepted shares stand for."""
    blocks: int = 0

    def settle(self, pool: PoolRecord, outcome: Outcome, now: float) -> None:
        self.fates[outcome.fate] += 1
        pool.fates[outcome.fate] += 1
        if outcome.delay is not None:
            pool.delay = outcome.delay
        if outcome.fate is Fate.ACCEPTED:
            self.accepted_work.add(outcome.share.job.goal.expected_hashes, now)
            self.blocks += outcome.share.is_block
