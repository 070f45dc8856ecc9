"""The messages that the daemon and a device process exchange.

They travel over a private socket pair. Each message is a pickle, preceded by its length.
"""

import pickle
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field

from poolclient.model.algorithm import Algorithm, DatasetSource
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError
from poolclient.model.job import Hit, Work

LENGTH = struct.Struct("<I")

Sections = Mapping[str, Mapping[str, str]]
"""Facts for people to read: under each title, some names with their values."""


@dataclass(frozen=True)
class Discover:
    """Asks the process to list the OpenCL devices. The reply is Found, and Open may follow."""


@dataclass(frozen=True)
class Describe:
    """Asks for the facts about a device, or with None the platforms. The reply is Description."""

    device: DeviceInfo | None


@dataclass(frozen=True)
class Open:
    """Tells the process which device to use for the rest of its life."""

    device: DeviceInfo
    has_small_leases: bool = False
    """Whether launches will often be far shorter than usual, so that polls must come sooner."""


@dataclass(frozen=True)
class Prepare:
    """Tells the process to drop all work and get ready for an algorithm. The reply is Ready.

    The process builds the kernels, allocates their memory and runs the self-test.
    """

    algorithm: Algorithm
    one_hash: bool = False
    tuning: Mapping[str, int] = field(default_factory=dict)
    source: DatasetSource = field(default=None, compare=False, repr=False)
    """The device derives its dataset from this. It is left out if the memory can be kept."""

    def can_keep_memory_of(self, earlier: "Prepare") -> bool:
        same_dataset = self.algorithm.dataset_key == earlier.algorithm.dataset_key
        return same_dataset and (self.one_hash, self.tuning) == (earlier.one_hash, earlier.tuning)


@dataclass(frozen=True)
class Throttle:
    """Sets the fraction of the time that the device works.

    At 0 the device pauses, and keeps its half-done hashes to finish later.
    """

    duty: float


@dataclass(frozen=True)
class Drop:
    """Tells the process to start no more hashes of the work that was sent so far.

    Half-done hashes are finished, unless `abandon` is set.
    """

    abandon: bool


@dataclass(frozen=True)
class Hash:
    """Asks the device to hash one input. The reply is Digest."""

    data: bytes


@dataclass(frozen=True)
class Found:
    devices: tuple[DeviceInfo, ...]


@dataclass(frozen=True)
class Description:
    sections: Sections


@dataclass(frozen=True)
class Filling:
    """The device is preparing, and has filled this fraction of its dataset."""

    fraction: float


@dataclass(frozen=True)
class Ready:
    found: list[int]
    """The nonces that the device found in the self-test, which the daemon checks."""
    lease_size: int
    layout: str
    parameters: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """Maps each tuning parameter to its value in use, followed by other values worth trying."""
    samples: Mapping[int, bytes] = field(default_factory=dict)
    """Some items of a newly derived dataset, by number, which the daemon checks."""


@dataclass(frozen=True)
class Progress:
    """Reports the hashes done and the hits found by one or more finished launches."""

    serial: int
    hashes: float
    batch_done: float
    hits: tuple[Hit, ...]
    lost_hits: int
    lease_size: int
    """How many nonces the device wants in each Work message, given its measured hashrate."""


@dataclass(frozen=True)
class Finished:
    """Reports that the work with this serial number is done or dropped. No Progress follows."""

    serial: int


@dataclass(frozen=True)
class Digest:
    value: bytes


@dataclass(frozen=True)
class Fault:
    """Reports the error that ends the process."""

    reason: str
    kind: type[FatalError] = FatalError


Command = Discover | Describe | Open | Prepare | Work | Drop | Throttle | Hash
Report = Found | Description | Filling | Ready | Progress | Finished | Digest | Fault


def frame(message: Command | Report) -> bytes:
    payload = pickle.dumps(message)
    return LENGTH.pack(len(payload)) + payload
