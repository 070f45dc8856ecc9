"""The states that pools and devices can be in, and the limits on when and how hard to mine."""

from dataclasses import dataclass
from enum import StrEnum

from poolclient.model.schedule import Schedule

OPERATOR = "operator"
"""The name of the hold that a plain pause makes."""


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
    """The device's duty is 0. A supervisor reports this only once it has given its memory back."""
    UNFIT = "unfit"
    """The device cannot mine the algorithm of any pool that allows it, as for lack of memory."""
    RESTARTING = "restarting"
    FAILED = "failed"


@dataclass(frozen=True)
class Hold:
    """A named pause. Its times are on the monotonic clock."""

    name: str
    since: float
    until: float | None = None


@dataclass(frozen=True)
class ScheduleState:
    schedule: Schedule
    is_open: bool
    next_change: float | None = None
    """When `is_open` next changes, in Unix time."""
    until: str | None = None
    """The same moment in local time, such as "Fri 23:00"."""


@dataclass(frozen=True)
class Limits:
    """The pause, duty, power and temperature limits that are in force for all devices."""

    paused: bool = False
    """Whether a hold or the schedule stops the mining."""
    duty: float = 1.0
    watts: float | None = None
    temperature: float | None = None
    hysteresis: float = 0
    is_fallback: bool = False
    """Whether the fallback duty and watts apply, because none has come lately over HTTP or MQTT."""
    holds: tuple[Hold, ...] = ()
    schedule: ScheduleState | None = None

    @property
    def allow_no_power(self) -> bool:
        return 0 in (self.duty, self.watts)
