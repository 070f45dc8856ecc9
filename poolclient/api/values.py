"""The frozen values that a miner hands to a program. Fields may be added, but none is changed."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias


@dataclass(frozen=True, kw_only=True)
class Job:
    """Devices have begun on a job."""

    pool: str
    """The pool's URL, without any login."""
    algorithm: str
    id: str
    height: int | None
    difficulty: float
    clean: bool
    """Whether the job makes all earlier work stale."""


@dataclass(frozen=True, kw_only=True)
class Share:
    """A share or a block has its final status."""

    pool: str
    algorithm: str
    job: str
    """The id of the job that it solves."""
    height: int | None
    difficulty: float
    device: int
    nonce: int
    header: bytes
    """The bytes that were hashed, with the nonce in place."""
    digest: bytes
    """The hash of `header`, as `poolclient.digest` gives it."""
    status: Literal["accepted", "rejected", "stale", "discarded", "unanswered"]
    reason: str
    """Why it was not accepted, in the pool's words if the pool gave any."""
    delay: float | None
    """The seconds from sending it to the pool's answer."""
    is_block: bool
    """Whether it meets the network's target too."""
    block_id: str | None


@dataclass(frozen=True, kw_only=True)
class PoolFailed:
    """A connection to a pool has failed. The miner tries again, or goes to a backup."""

    pool: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Missed:
    """The reader has fallen so far behind that this many events are lost to it."""

    count: int


Event: TypeAlias = Job | Share | PoolFailed | Missed


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a miner has done, from its start to its end."""

    accepted: int = 0
    rejected: int = 0
    stale: int = 0
    discarded: int = 0
    unanswered: int = 0
    hardware_errors: int = 0
    hashes: int = 0
    seconds: float = 0
    timed_out: bool = False
    """Whether `time_limit` ended the run before the `shares` asked for had come."""
    shares: tuple[Share, ...] = field(default=(), repr=False)
    """The latest shares that were sent, whatever their status, in the order of their answers."""
    blocks: tuple[Share, ...] = field(default=(), repr=False)
    """The latest accepted shares that are blocks."""
    status: dict[str, Any] = field(default_factory=dict, repr=False)
    """The last status. It is empty if the miner was stopped before it had listed its devices."""
