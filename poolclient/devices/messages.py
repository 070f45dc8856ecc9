"""All that the daemon and a device process say to each other.

They talk over a private socket pair, in pickles that follow their length.
"""

import pickle
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field

from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo
from poolclient.model.job import Hit, Work

LENGTH = struct.Struct("<I")


@dataclass(frozen=True)
class Discover:
    """Answered by Found. Open may follow."""


@dataclass(frozen=True)
class Open:
    """Serve this device from now on."""

    device: DeviceInfo


@dataclass(frozen=True)
class Prepare:
    """Drop all work, then build, allocate and sit the self-test. Answered by Ready."""

    algorithm: Algorithm
    one_hash: bool = False
    tuning: Mapping[str, int] = field(default_factory=dict)

    def can_keep_memory_of(self, earlier: "Prepare") -> bool:
        same_dataset = self.algorithm.dataset_key == earlier.algorithm.dataset_key
        return same_dataset and (self.one_hash, self.tuning) == (earlier.one_hash, earlier.tuning)


@dataclass(frozen=True)
class Throttle:
    """Work for this fraction of the time. At 0, half-done hashes keep their place."""

    duty: float


@dataclass(frozen=True)
class Drop:
    """Begin no more of the work sent so far. With `abandon`, leave half-done hashes too."""

    abandon: bool


@dataclass(frozen=True)
class Hash:
    """Answered by Digest."""

    data: bytes


@dataclass(frozen=True)
class Found:
    devices: tuple[DeviceInfo, ...]


@dataclass(frozen=True)
class Filling:
    """The device is preparing, and has filled this fraction of its dataset."""

    fraction: float


@dataclass(frozen=True)
class Ready:
    found: list[int]
    """The hits of the self-test, for the host to mark."""
    lease_size: int
    layout: str
    parameters: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """For each setting that the search has: its value, then others that are worth trying."""


@dataclass(frozen=True)
class Progress:
    """One launch has ended, or several."""

    serial: int
    hashes: float
    batch_done: float
    hits: tuple[Hit, ...]
    lost_hits: int
    lease_size: int
    """How many nonces the device would like at a time, at the speed it has measured."""


@dataclass(frozen=True)
class Finished:
    """No more will be heard of this work."""

    serial: int


@dataclass(frozen=True)
class Digest:
    value: bytes


@dataclass(frozen=True)
class Fault:
    """The process's last words."""

    reason: str
    misconfigured: bool = False


Command = Discover | Open | Prepare | Work | Drop | Throttle | Hash
Report = Found | Filling | Ready | Progress | Finished | Digest | Fault


def frame(message: Command | Report) -> bytes:
    payload = pickle.dumps(message)
    return LENGTH.pack(len(payload)) + payload
