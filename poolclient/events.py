"""The events that the router, the rig and the outputs exchange, and the bus that carries them.

Each piece of state has one owner, which publishes a frozen event when the state changes. No
component reads or writes another's state.
"""

import logging
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from poolclient.config.pool import Pool
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo, Reading, Selection
from poolclient.model.job import Job, Outcome, Share
from poolclient.model.states import DeviceState, Limits, PoolState
from poolclient.model.target import TargetLike

log = logging.getLogger(__name__)

# The router and its pool connections publish the following events.


@dataclass(frozen=True)
class PoolReport:
    """The status of one pool: its connection, its latest job and the devices that mine it."""

    number: int
    """The pool's identifier. Unlike its index in the list of pools, it outlasts a reload."""
    url: str
    user: str
    algorithm: Algorithm
    state: PoolState = PoolState.STANDBY
    error: str | None = None
    job: Job | None = None
    devices: tuple[int, ...] = ()
    """The numbers of the devices that are mining this pool."""
    connections: int = 0
    failures: int = 0
    ready_since: float | None = None
    redirected_to: str | None = None
    chosen: bool = False
    allowed: Selection = ()
    """The pool's `devices` setting, which says who may mine it. If it is empty, all may."""
    advice: str | None = None
    """The likely cure, if the pool's rejections suggest that a setting is wrong."""
    answers_in_batches: bool = False
    failed_over_shares: bool = False
    """Whether `error` says that the pool was dropped for rejecting or ignoring shares."""

    @property
    def present_algorithm(self) -> Algorithm:
        """The algorithm of the pool's latest job, or the configured one while it has no job."""
        return self.job.algorithm if self.job else self.algorithm


@dataclass(frozen=True)
class PoolsChanged:
    pools: tuple[PoolReport, ...]


@dataclass(frozen=True)
class Assignment:
    """The job that one device is to mine.

    With no job, the device builds the kernels for `algorithm`, and then waits.
    """

    device: int
    algorithm: Algorithm
    job: Job | None = None
    is_only_choice: bool = True
    """Whether every pool that the device can use has this algorithm.

    If so, and the device turns out to be unable to mine the algorithm, it has no pool left.
    """


@dataclass(frozen=True)
class JobStarted:
    """One or more devices have been assigned this job."""

    job: Job
    pool: Pool


@dataclass(frozen=True)
class ShareSettled:
    """A share has its final status: accepted, rejected, stale, discarded or unanswered."""

    outcome: Outcome
    pool: Pool


# The rig and its devices publish the following events.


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
    """Maps the name of each algorithm that the device cannot mine to the reason.

    The reason is usually too little memory, or else tuning parameters that cannot work.
    """
    dataset_progress: float | None = None
    parameters: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """For each tuning parameter, the value in use and then others that are worth trying."""
    layout: str | None = None
    """How the search that last passed its self-test is laid out on the device."""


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
    """How far the device's current batch of hashes has progressed, from 0 to 1."""


@dataclass(frozen=True)
class JobExhausted:
    """Every nonce of this job has been given to a device, so a new job is needed."""

    job: Job


@dataclass(frozen=True)
class ShareFound:
    share: Share


@dataclass(frozen=True)
class HitsDiscarded:
    """Nonces that a device reported were dropped before the host could verify them."""

    job: Job
    count: int


@dataclass(frozen=True)
class HardwareError:
    """A device reported a nonce that failed verification on the host."""

    device: int


@dataclass(frozen=True)
class BestHashFound:
    pool: int
    reached: TargetLike
    """The best share so far at this pool, as the hardest target that its hash meets."""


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


# The remote controls, the miner and the MQTT client publish the following events.


@dataclass(frozen=True)
class LimitsChanged:
    limits: Limits


@dataclass(frozen=True)
class ReloadFinished:
    error: str | None


@dataclass(frozen=True)
class BrokerChanged:
    url: str | None
    """The MQTT broker's URL, or None if no broker is configured."""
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
    """Gives every event to every subscriber, in the order in which the events were published.

    A subscriber must not block. Its exceptions are logged, and never reach the publisher.
    """

    def __init__(self) -> None:
        self._subscribers: list[Publish] = []
        self._undelivered: deque[Event] = deque()

    def subscribe(self, subscriber: Publish) -> None:
        self._subscribers.append(subscriber)

    def publish(self, event: Event) -> None:
        self._undelivered.append(event)
        if len(self._undelivered) > 1:
            # A subscriber is publishing during a delivery. The outer call delivers this event next.
            return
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
