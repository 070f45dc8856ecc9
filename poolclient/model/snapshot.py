"""All that is known about the daemon now. Every status output renders this and nothing else.

Its JSON form is public: fields may be added, but none is renamed, removed or given a new meaning.
"""

from enum import StrEnum

from pydantic import BaseModel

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


class Rates(BaseModel, frozen=True):
    """Hashes a second."""

    last_10s: float
    last_1m: float
    last_15m: float


class TotalRates(Rates, frozen=True):
    accepted: float
    """What the shares accepted in the last 15 minutes imply."""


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
    """The sum over the shares of each status."""
    refusals: dict[str, int]
    devices: list[int] = []
    """The numbers of the devices that are mining this pool."""
    hashrate: float = 0
    seconds_to_block: float | None = None


class DeviceStatus(BaseModel, frozen=True):
    number: int
    name: str
    state: DeviceState
    error: str | None
    pid: int | None
    hashrate: float
    hashrates: Rates
    hashes: int
    batch_progress: float | None
    """For hashes that take seconds or more, how far along those under way are."""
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
    algorithm: str | None = None
    """The algorithm that the device is ready for or preparing, which its rates are for."""
    pool: int | None = None
    """The place in `pools` of the pool that the device is mining."""
    unfit: dict[str, str] = {}
    """Why the device cannot hold an algorithm, by the algorithm's name."""
    dataset_progress: float | None = None


class AlgorithmStatus(BaseModel, frozen=True):
    algorithm: str
    devices: list[int]
    """The numbers of the devices that are on this algorithm now. With none, its rates are 0."""
    hashrate: float
    hashrates: TotalRates
    hashes: int
    accepted_hashes: int


class PowerStatus(BaseModel, frozen=True):
    watts: float | None
    """What all the devices draw, if that is known of each."""
    energy: float | None
    target_watts: float | None
    target_duty: float
    is_fallback: bool
    temperature_limit: float | None
    has_sensors: bool
    """Whether a watt target can be held."""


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
    """Why it is not mining."""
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
    """Every algorithm that a device is on, or has hashed."""

    @property
    def algorithms_in_use(self) -> list[AlgorithmStatus]:
        return [each for each in self.algorithms if each.devices]

    @property
    def mined_pool(self) -> PoolStatus | None:
        """The first of the pools that are being mined."""
        return next((pool for pool in self.pools if pool.state is PoolState.CONNECTED), None)
