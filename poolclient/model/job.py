"""The values that travel round the loop: Job, Work, Hit, Share, Outcome."""

from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from typing import Protocol, Self

from poolclient.model.algorithm import Algorithm
from poolclient.model.target import ByteOrder, TargetLike

ALL_NONCES = range(2**32)
"""A job whose header has a 64-bit nonce gives a range of its own."""


@dataclass(frozen=True)
class Header:
    """The bytes to hash: a block header or a blob, with zeros where the nonce goes."""

    data: bytes
    nonce_offset: int
    nonce_size: int = 4
    nonce_order: ByteOrder = "little"

    @classmethod
    def around(cls, data: bytes, nonce_offset: int) -> Self:
        """Make a header from bytes that already hold a 32-bit nonce, which is cleared."""
        return cls(Header(data, nonce_offset).with_nonce(0), nonce_offset)

    def with_nonce(self, nonce: int) -> bytes:
        start, end = self.nonce_offset, self.nonce_offset + self.nonce_size
        encoded = nonce.to_bytes(self.nonce_size, self.nonce_order)
        return self.data[:start] + encoded + self.data[end:]


@dataclass(frozen=True)
class HashResult:
    digest: bytes
    mix: bytes = b""
    """The intermediate hash that the pools of some algorithms want with each share."""


class Template(Protocol):
    """A pure function from 0, 1, ... `count` - 1 to distinct messages."""

    @property
    def count(self) -> int: ...

    def header(self, index: int) -> Header: ...


@dataclass(frozen=True)
class Job:
    """What a source wants done."""

    id: str
    algorithm: Algorithm
    template: Template
    target: TargetLike
    difficulty: Fraction
    """The target in the source's own units, for people to read."""
    network_target: TargetLike | None = None
    previous_hash: bytes = b""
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
        return self.target is self.network_target

    def would_take(self, share: "Share") -> bool:
        """A pool may give an id again, for other work or at another difficulty. So a share is held
        against what its id means now."""
        same_work = (self.algorithm, self.template) == (share.job.algorithm, share.job.template)
        return same_work and share.nonce in self.nonces and self.target.met_by(share.digest)


@dataclass(frozen=True)
class Work:
    """One message and a slice of its nonces: all that a device needs to know."""

    serial: int
    algorithm: Algorithm
    header: Header
    nonces: range
    target: TargetLike
    network_target: TargetLike | None = None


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
    """A nonce for message `index` of `job` that the host found to meet the job's target."""

    job: Job
    index: int
    nonce: int
    digest: bytes
    device: int
    is_block: bool = False
    is_first_block: bool = False
    """The first block found on its tip, which no limit may discard."""
    mix: bytes = b""

    @property
    def header(self) -> bytes:
        """The bytes that were hashed."""
        return self.job.template.header(self.index).with_nonce(self.nonce)

    @property
    def evidence(self) -> dict[str, str]:
        """What a pool's developer needs to see who is wrong."""
        digest, target = self.job.target.beside(self.digest)
        return {"header": self.header.hex(), "hash": digest, "target": target}


class ShareStatus(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    STALE = "stale"
    """Sent, and refused for coming too late."""
    DISCARDED = "discarded"
    """Never sent."""
    UNANSWERED = "unanswered"


@dataclass(frozen=True)
class Outcome:
    """The one status of a share."""

    share: Share
    status: ShareStatus
    reason: str = ""
    delay: float | None = None
    """Seconds from sending to the answer."""
    delivered: bool = False
    """Unanswered only because this pool never answers: all that can be known went well."""
