"""The values that travel round the loop: Job, Work, Hit, Share, Outcome."""

from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from typing import Protocol, Self

from poolclient.core.algorithm import Algorithm
from poolclient.core.goal import Goal

ALL_NONCES = range(2**32)


@dataclass(frozen=True)
class Message:
    """The bytes to hash, with four zero bytes at `nonce_offset` for the nonce."""

    data: bytes
    nonce_offset: int

    @classmethod
    def around(cls, data: bytes, nonce_offset: int) -> Self:
        """`data`, whatever nonce it came with."""
        return cls(Message(data, nonce_offset).with_nonce(0), nonce_offset)

    def with_nonce(self, nonce: int) -> bytes:
        at = self.nonce_offset
        return self.data[:at] + nonce.to_bytes(4, "little") + self.data[at + 4 :]


@dataclass(frozen=True)
class TextMessage(Message):
    """Text with eight characters for the nonce: its hex digits, written with the letters a to p."""

    def with_nonce(self, nonce: int) -> bytes:
        letters = bytes(ord("a") + int(digit, 16) for digit in f"{nonce:08x}")
        return self.data[: self.nonce_offset] + letters + self.data[self.nonce_offset + 8 :]


class Template(Protocol):
    """A pure function from 0, 1, ... `count` - 1 to distinct messages."""

    @property
    def count(self) -> int: ...

    def message(self, index: int) -> Message: ...


@dataclass(frozen=True)
class Job:
    """What a source wants done."""

    id: str
    algorithm: Algorithm
    template: Template
    goal: Goal
    difficulty: Fraction
    """The goal in the source's own units, for people to read."""
    network_goal: Goal | None = None
    tip: bytes = b""
    """The block that this job builds on."""
    clean: bool = True
    """Whether all earlier jobs are void."""
    nonces: range = ALL_NONCES
    height: int | None = None
    pool: int = 0
    """The number of its source's record."""
    origin: object = field(default=None, compare=False, repr=False)
    """The link to its pool, which lives on through the job after a reload has removed the pool."""

    @property
    def is_solo(self) -> bool:
        return self.goal is self.network_goal

    def would_take(self, share: "Share") -> bool:
        """A pool may give an id again, for other work or at another difficulty. So a share is held
        against what its id means now."""
        same_work = (self.algorithm, self.template) == (share.job.algorithm, share.job.template)
        return same_work and share.nonce in self.nonces and self.goal.met_by(share.digest)


@dataclass(frozen=True)
class Work:
    """One message and a slice of its nonces: all that a device needs to know."""

    serial: int
    algorithm: Algorithm
    message: Message
    nonces: range
    goal: Goal
    network_goal: Goal | None = None


@dataclass(frozen=True)
class Lease:
    """The host's record of where a Work came from: message `index` of `job`."""

    job: Job
    index: int
    work: Work


@dataclass(frozen=True)
class Hit:
    """A nonce that a device reports. It is not trusted until the host has hashed it again."""

    nonce: int
    maybe_block: bool = False


@dataclass(frozen=True)
class Share:
    """A nonce for message `index` of `job` that the host found to meet the job's goal."""

    job: Job
    index: int
    nonce: int
    digest: bytes
    device: int
    is_block: bool = False
    precious: bool = False
    """The first block found on its tip, which no limit may discard."""

    @property
    def header(self) -> bytes:
        """The bytes that were hashed."""
        return self.job.template.message(self.index).with_nonce(self.nonce)

    @property
    def evidence(self) -> dict[str, str]:
        """What a pool's developer needs to see who is wrong."""
        digest, target = self.job.goal.beside(self.digest)
        return {"header": self.header.hex(), "hash": digest, "target": target}


class Fate(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    STALE = "stale"
    """Sent, and refused for coming too late."""
    DISCARDED = "discarded"
    """Never sent."""
    UNANSWERED = "unanswered"


@dataclass(frozen=True)
class Outcome:
    """The one fate of a share."""

    share: Share
    fate: Fate
    reason: str = ""
    delay: float | None = None
    """Seconds from sending to the answer."""
    delivered: bool = False
    """Unanswered only because this pool never answers: all that can be known went well."""
