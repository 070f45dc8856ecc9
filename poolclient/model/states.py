"""The states that pools and devices can be in, and the limits on power and heat."""

from dataclasses import dataclass
from enum import StrEnum


class PoolState(StrEnum):
    STANDBY = "standby"
    CONNECTING = "connecting"
    CONNECTED = "connected"
    """The miner is logged in to the pool, and is mining its jobs."""
    PROBING = "probing"
    """The pool has given a job, and must stay up for a while before the miner fails back to it."""
    FAILED = "failed"


class DeviceState(StrEnum):
    PREPARING = "preparing"
    IDLE = "idle"
    MINING = "mining"
    PAUSED = "paused"
    """The device has work, but its duty is 0. Only a snapshot shows this state."""
    UNFIT = "unfit"
    """The device cannot mine the algorithm of any pool that allows it, as for lack of memory."""
    RESTARTING = "restarting"
    FAILED = "failed"


@dataclass(frozen=True)
class Limits:
    """The pause, duty, power and temperature limits that are in force for all devices."""

    paused: bool = False
    duty: float = 1.0
    watts: float | None = None
    temperature: float | None = None
    hysteresis: float = 0
    is_fallback: bool = False
    """Whether the fallback duty and watts apply, because none has come lately over HTTP or MQTT."""

    @property
    def allow_no_power(self) -> bool:
        return 0 in (self.duty, self.watts)
