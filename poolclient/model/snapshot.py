"""The snapshot: the present status of the rig, its pools and its devices, for every output.

Its JSON form is public: fields may be added, but none is renamed, removed or given a new meaning.
"""

from enum import StrEnum

from pydantic import BaseModel, Field

from poolclient.model.job import ShareStatus
from poolclient.model.states import DeviceState, PoolState


class State(StrEnum):
    STARTING = "starting"
    CONNECTING = "connecting"
    MINING = "mining"
    IDLE = "idle"
    PAUSED = "paused"


class PauseReason(StrEnum):
    OPERATOR = "operator"
    POWER = "power"
    TEMPERATURE = "temperature"
    HOLD = "hold"
    SCHEDULE = "schedule"


class Severity(StrEnum):
    WARNING = "warning"
    ERROR = "error"


class Problem(BaseModel, frozen=True):
    """Something that is wrong now, and needs the operator's attention."""

    kind: str
    severity: Severity
    since: float
    """When the problem began, in Unix time."""
    seconds: float
    """How long the problem has lasted."""
    message: str
    """Names the pool or device, the cause and the cure."""
    pool: int | None = None
    """The index in the snapshot's `pools` of the pool concerned."""
    device: int | None = None


class HoldStatus(BaseModel, frozen=True):
    """A named pause. The operator's own pause is the hold named "operator"."""

    name: str
    held_for: float
    seconds_left: float | None
    """How long it is until the hold expires, or None if it lasts until it is ended."""


class ScheduleStatus(BaseModel, frozen=True):
    periods: list[str]
    """When to mine, in the daemon's local time."""
    next_change: float | None
    """When the schedule next starts or stops the mining, in Unix time, or None if it never does."""


class Rates(BaseModel, frozen=True):
    """Hashrates over three sliding windows, in hashes a second."""

    last_10s: float
    last_1m: float
    last_15m: float


class TotalRates(Rates, frozen=True):
    accepted: float
    """The hashrate that the shares accepted in the last 15 minutes imply."""


class Shares(BaseModel, frozen=True):
    accepted: int
    rejected: int
    stale: int
    discarded: int
    unanswered: int


class TotalShares(Shares, frozen=True):
    hardware_errors: int


class PoolStatus(BaseModel, frozen=True):
    url: str
    redirected_to: str | None
    user: str
    algorithm: str
    state: PoolState
    error: str | None
    job: str | None
    difficulty: float | None
    height: int | None
    network_difficulty: float | None
    best_share: float | None
    connections: int
    last_delay: float | None
    shares: Shares
    chosen: bool
    failures: int
    connected_for: float | None
    since_last_share: float | None
    difficulties: dict[ShareStatus, float]
    """For each share status, the sum of the difficulties of the shares that have it."""
    refusals: dict[str, int]
    devices: list[int] = []
    """The numbers of the devices that are mining this pool."""
    hashrate: float = 0
    seconds_to_block: float | None = None
    open_to: list[int] = []
    """The numbers of the devices that the pool's settings allow to mine it."""
    unusable: str | None = None
    """Why no device could mine this pool even if it worked, or None if one could."""


class DeviceStatus(BaseModel, frozen=True):
    number: int
    name: str
    board: str = Field(default_factory=lambda fields: fields.get("name", ""))
    """The name to show to people. An older daemon sends none, so it defaults to `name`."""
    state: DeviceState
    error: str | None
    pid: int | None
    hashrate: float
    hashrates: Rates
    hashes: int
    batch_progress: float | None
    """How far the device's current batch of hashes has progressed, from 0 to 1.

    This is None unless the batch has been running for a second or more.
    """
    hardware_errors: int
    faults: int
    shares: Shares
    pci_address: str | None
    duty: float
    hot: bool
    sensors: list[str]
    temperature: float | None
    power: float | None
    energy: float | None
    fan: float | None
    fan_rpm: float | None = None
    algorithm: str | None = None
    """The algorithm that the device is ready for or preparing. Its hashrates count no other."""
    pool: int | None = None
    """The index in the snapshot's `pools` of the pool that the device is mining."""
    unfit: dict[str, str] = {}
    """Maps the name of each algorithm that the device cannot mine to the reason."""
    dataset_progress: float | None = None
    reason: str | None = None
    """Why the device is idle although nothing is wrong with it, or None if it has a pool."""
    memory_released: bool = False
    """Whether the device has given its memory back during a long pause."""


class AlgorithmStatus(BaseModel, frozen=True):
    algorithm: str
    devices: list[int]
    """The numbers of the devices that are ready for this algorithm now, or are preparing it.

    If there are none, the algorithm's hashrates are 0.
    """
    hashrate: float
    hashrates: TotalRates
    hashes: int
    accepted_hashes: int


class PowerStatus(BaseModel, frozen=True):
    watts: float | None
    """The power that all the devices draw together, or None if any device's is unknown."""
    energy: float | None
    target_watts: float | None
    target_duty: float
    is_fallback: bool
    temperature_limit: float | None
    has_sensors: bool
    """Whether every device has a power sensor, which a watt target needs."""


class BrokerStatus(BaseModel, frozen=True):
    url: str
    connected: bool
    error: str | None


class Snapshot(BaseModel, frozen=True):
    name: str
    version: str
    uptime: float
    state: State
    reason: str | None
    """Why the rig is not mining, or None while it is."""
    hashrate: float
    hashrates: TotalRates
    hashes: int
    accepted_hashes: int
    shares: TotalShares
    shares_found: int
    shares_pending: int
    blocks: int
    seconds_to_block: float | None
    reload_error: str | None
    pools: list[PoolStatus]
    devices: list[DeviceStatus]
    pause_reasons: list[PauseReason]
    power: PowerStatus
    mqtt: BrokerStatus | None
    algorithms: list[AlgorithmStatus] = []
    """The algorithms hashed since the daemon started, and any that a device is set up for now."""
    problems: list[Problem] = []
    """What is wrong now, the most severe first. It is empty when all is well."""
    holds: list[HoldStatus] = []
    schedule: ScheduleStatus | None = None

    @property
    def algorithms_in_use(self) -> list[AlgorithmStatus]:
        return [each for each in self.algorithms if each.devices]

    @property
    def is_mixed(self) -> bool:
        """Whether devices are set up for different algorithms, so their total hashrate misleads."""
        return len(self.algorithms_in_use) > 1

    @property
    def mined_pools(self) -> list[PoolStatus]:
        return [pool for pool in self.pools if pool.state is PoolState.CONNECTED]

    @property
    def mined_pool(self) -> PoolStatus | None:
        """The first of the pools that are being mined, for outputs that have room for only one."""
        return next(iter(self.mined_pools), None)
