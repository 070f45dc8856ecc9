"""Everything that one part of the miner tells the others, and the bus that carries it.

Each piece of state has one owner, which publishes a frozen event when the state changes. No part
reads or writes another's state.
"""

import logging
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from poolclient.config.pool import Pool
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo, Reading
from poolclient.model.job import Job, Outcome, Share
from poolclient.model.states import DeviceState, Limits, PoolState
from poolclient.model.target import TargetLike

log = logging.getLogger(__name__)

# The router and its links publish these.


@dataclass(frozen=True)
class PoolReport:
    number: int
    """This identifies the pool. Unlike its index in the list of pools, it outlasts a reload."""
    url: str
    user: str
    algorithm: Algorithm
    state: PoolState = PoolState.STANDBY
    error: str | None = None
    job: Job | None = None
    devices: tuple[int, ...] = ()
    """The devices that are mining this pool."""
    connections: int = 0
    failures: int = 0
    ready_since: float | None = None
    redirected_to: str | None = None
    chosen: bool = False


@dataclass(frozen=True)
class PoolsChanged:
    pools: tuple[PoolReport, ...]


@dataclass(frozen=True)
class Assignment:
    """What one device is to mine. With no job, it gets ready for the algorithm and waits."""

    device: int
    algorithm: Algorithm
    job: Job | None = None
    is_only_choice: bool = True
    """Whether the device would be left with no pool if this algorithm did not fit it."""


@dataclass(frozen=True)
class JobStarted:
    """One or more devices have been assigned this job."""

    job: Job
    pool: Pool


@dataclass(frozen=True)
class ShareSettled:
    outcome: Outcome
    pool: Pool


# The rig and its devices publish these.


@dataclass(frozen=True)
class DevicesListed:
    devices: tuple[DeviceInfo, ...]


@dataclass(frozen=True)
class DeviceReport:
    number: int
    state: DeviceState = DeviceState.PREPARING
    error: str | None = None
    pid: int | None = None
    algorithm: str | None = None
    """The name of the algorithm that the device is ready for, or is preparing."""
    unfit: Mapping[str, str] = field(default_factory=dict)
    """Why the device cannot hold an algorithm, by the algorithm's name."""
    dataset_progress: float | None = None
    parameters: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """For each tuning parameter, the value in use and then others that are worth trying."""


@dataclass(frozen=True)
class DeviceFault:
    """A device's process has died or been killed."""

    device: int


@dataclass(frozen=True)
class HashesDone:
    device: int
    algorithm: str
    count: float
    batch_done: float = 1
    """How far the batch under way is, from 0 to 1."""


@dataclass(frozen=True)
class JobExhausted:
    """Every nonce of this job has been handed out."""

    job: Job


@dataclass(frozen=True)
class ShareFound:
    share: Share


@dataclass(frozen=True)
class HitsDiscarded:
    """Hits were dropped before the host could verify them."""

    job: Job
    count: int


@dataclass(frozen=True)
class HardwareError:
    """A hit hashed differently on the host."""

    device: int


@dataclass(frozen=True)
class BestHashFound:
    pool: int
    reached: TargetLike
    """The hardest target that a hash for this pool has met."""


@dataclass(frozen=True)
class SensorRead:
    device: int
    reading: Reading
    joules: float | None
    """The energy used since the last reading, if that is known."""


@dataclass(frozen=True)
class DutyChanged:
    device: int
    duty: float
    is_hot: bool


# The controls, the miner and the MQTT client publish these.


@dataclass(frozen=True)
class LimitsChanged:
    limits: Limits


@dataclass(frozen=True)
class ReloadFinished:
    error: str | None


@dataclass(frozen=True)
class BrokerChanged:
    url: str | None
    """This is None once there is no MQTT broker any more."""
    connected: bool = False
    error: str | None = None


Event = (
    PoolsChanged
    | Assignment
    | JobStarted
    | ShareSettled
    | DevicesListed
    | DeviceReport
    | DeviceFault
    | HashesDone
    | JobExhausted
    | ShareFound
    | HitsDiscarded
    | HardwareError
    | BestHashFound
    | SensorRead
    | DutyChanged
    | LimitsChanged
    | ReloadFinished
    | BrokerChanged
)
Publish = Callable[[Event], None]


class Bus:
    """Gives every event to every subscriber, in the order in which they were published.

    A subscriber must not block. Its faults are logged, and never reach the publisher.
    """

    def __init__(self) -> None:
        self._subscribers: list[Publish] = []
        self._undelivered: deque[Event] = deque()

    def subscribe(self, subscriber: Publish) -> None:
        self._subscribers.append(subscriber)

    def publish(self, event: Event) -> None:
        self._undelivered.append(event)
        if len(self._undelivered) > 1:
            return  # A subscriber has published this, so it waits for the event being delivered.
        while self._undelivered:
            self._deliver(self._undelivered[0])
            self._undelivered.popleft()

    def _deliver(self, event: Event) -> None:
        for subscriber in self._subscribers:
            try:
                subscriber(event)
            except Exception as error:
                name = type(event).__name__
                log.error(
                    "a fault in handling %s, worth reporting: %r; mining goes on", name, error
                )
