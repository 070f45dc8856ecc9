"""The values that pass from a pool to a device and back: Job, Work, Hit, Share and Outcome."""

from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from typing import Protocol, Self

from poolclient.model.algorithm import Algorithm
from poolclient.model.target import ByteOrder, TargetLike

ALL_NONCES = range(2**32)
"""The default nonces are all 32-bit values. A job with a 64-bit nonce gives its own range."""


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
    """A pure function that maps each index from 0 to `count` - 1 to a different header."""

    @property
    def count(self) -> int: ...

    def header(self, index: int) -> Header: ...


@dataclass(frozen=True)
class Job:
    """A job from a pool or a node: the headers to hash, and the target that a share must meet."""

    id: str
    algorithm: Algorithm
    template: Template
    target: TargetLike
    difficulty: Fraction
    """The share difficulty in the pool's own units, as logs and statistics show it."""
    network_target: TargetLike | None = None
    previous_hash: bytes = b""
    """The hash of the block that this job builds on."""
    clean: bool = True
    """Whether this is a clean job, which makes the work on all earlier jobs stale."""
    nonces: range = ALL_NONCES
    height: int | None = None
    pool: int = 0
    """The number that identifies the job's pool in events and statistics."""
    origin: object = field(default=None, compare=False, repr=False)
    """The `Link` to the job's pool, through which the job's shares are submitted.

    The job keeps it so that its shares get an outcome even after a reload removes the pool.
    """
    is_solved: bool = False
    """Whether our block on this job's tip is on its way to the node, so no device searches it."""

    @property
    def is_solo(self) -> bool:
        return self.target is self.network_target

    def would_take(self, share: "Share") -> bool:
        """Tell whether a share has this job's work, a nonce in its range, and meets its target.

        A pool may reuse a job id for other work or at another difficulty, so a share is checked
        against the latest job that has its id.
        """
        same_work = (self.algorithm, self.template) == (share.job.algorithm, share.job.template)
        return same_work and share.nonce in self.nonces and self.target.met_by(share.digest)


@dataclass(frozen=True)
class Work:
    """One header and a range of its nonces, with all else that a device needs to search them."""

    serial: int
    algorithm: Algorithm
    header: Header
    nonces: range
    target: TargetLike
    network_target: TargetLike | None = None


@dataclass(frozen=True)
class Lease:
    """A range of nonces that was given to one device, as the daemon records it.

    `work` is what the device was sent, and its header is number `index` of `job`.
    """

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
    """A nonce for header number `index` of `job` that the host found to meet the job's target."""

    job: Job
    index: int
    nonce: int
    digest: bytes
    device: int
    is_block: bool = False
    is_first_block: bool = False
    """Whether this is the first block candidate that was found on its previous hash.

    Such a share is exempt from the limits on queue length that can discard other shares.
    """
    mix: bytes = b""

    @property
    def header(self) -> bytes:
        """The bytes that were hashed."""
        return self.job.template.header(self.index).with_nonce(self.nonce)

    @property
    def evidence(self) -> dict[str, str]:
        """The header, the hash and the target as text, with which a rejection can be checked."""
        digest, target = self.job.target.beside(self.digest)
        return {"header": self.header.hex(), "hash": digest, "target": target}


class ShareStatus(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    STALE = "stale"
    """The share was sent, and the pool rejected it for coming too late."""
    DISCARDED = "discarded"
    """The share was never sent."""
    UNANSWERED = "unanswered"


@dataclass(frozen=True)
class Outcome:
    """The final status of a share. Each share gets exactly one outcome."""

    share: Share
    status: ShareStatus
    reason: str = ""
    delay: float | None = None
    """The seconds from sending the share to receiving the pool's answer."""
    delivered: bool = False
    """Whether the share reached a pool that never answers, and so counts as a success."""
    awaited_batch: bool = False
    """Whether the share is unanswered only because the connection ended before its batch was full.

    A Stratum V2 pool may answer shares in batches, so this is no sign that it ignores them.
    """
