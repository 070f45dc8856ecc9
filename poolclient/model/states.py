"""The states that pools and devices can be in, and the limits on power and heat."""

from dataclasses import dataclass
from enum import StrEnum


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
    UNFIT = "unfit"
    """The device cannot hold the algorithm of any pool that is open to it."""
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
