"""The ways in which a share can be wrong, and the recipe for a share that is wrong in one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Generic, TypeVar

from poolclient.algorithms import reference_hash
from poolclient.model.job import Job, Share

Request = TypeVar("Request")
"""A protocol's message that submits a share, before it is framed."""

UNKNOWN_JOB_ID = 0x77777777
TOO_EASY = "the difficulty is so low that nearly every hash is a share"


class Flaw(StrEnum):
    """The flaws that each protocol makes in its own way. The values are the names of checks."""

    UNKNOWN_JOB = "unknown-job"
    EARLY_TIME = "time-too-early"
    LATE_TIME = "time-too-late"
    EXTRANONCE_LENGTH = "extranonce-length"
    TIME_LENGTH = "time-length"
    NONCE_LENGTH = "nonce-length"
    FOREIGN_NONCE = "foreign-nonce"
    WRONG_HEADER = "wrong-header"
    FALSE_HASH = "false-hash"
    FORBIDDEN_VERSION = "forbidden-version"
    VERSION_LENGTH = "version-length"
    HEX_SPELLING = "hex-spelling"
    MESSAGE_FORMAT = "message-format"
    CHANNEL_TYPE = "channel-type"
    UNKNOWN_WORKER = "unknown-worker"


class InconclusiveError(Exception):
    """A check can be neither passed nor failed. The text says why."""


@dataclass(frozen=True)
class Recipe(Generic[Request]):
    """How to make a share. The defaults make a good one.

    A bad share has exactly one flaw, so that a refusal proves the pool's check for that flaw. It
    therefore meets the target as a pool without that check would hash it. Where pools might read a
    flaw in several ways, each reading has a recipe.
    """

    description: str = "a good share"
    work: Callable[[Job], Job] = lambda job: job
    """Turns the pool's job into the work that is to be solved."""
    edit: Callable[[Request, Share], Request] = lambda request, share: request
    """Turns the request for a share of the pool's job into the one for a solution of `work`."""
    suits: Callable[[Share], bool] = lambda share: True
    """Tells whether a solution of `work` will do."""


def misses_as(job: Job, other_reading: Callable[[Share], bytes]) -> Callable[[Share], bool]:
    """Make a recipe's `suits` for a flaw that a pool may rightly overlook, by hashing other bytes.

    Those bytes must miss the target, or at a low difficulty the share could be good by chance.
    """
    if job.target.expected_hashes < 1.1:
        raise InconclusiveError(TOO_EASY)

    def misses(share: Share) -> bool:
        digest, network = (
            reference_hash(share.job.algorithm, other_reading(share)),
            job.network_target,
        )
        return not (share.job.target.met_by(digest) or (network and network.met_by(digest)))

    return misses


def with_low_nonces(job: Job) -> Job:
    """Keep the first 256th of a job's nonces, in which the miner's own digits begin with 00."""
    return replace(job, nonces=job.nonces[: len(job.nonces) // 256])


def with_lettered_nonces(job: Job) -> Job:
    """Keep a 16th of a job's nonces, in which one hex digit is always a letter."""
    size = len(job.nonces) // 16
    starts = range(-(-job.nonces.start // size) * size, job.nonces.stop, size)
    start = next(start for start in starts if start // size % 16 >= 0xA)
    return replace(job, nonces=range(start, start + size))


def with_foreign_nonces(job: Job, nonce_bits: int) -> Job:
    """Give a job the nonces of another prefix, which differs from its own in the top bit."""
    start = job.nonces.start ^ 1 << nonce_bits - 1
    return replace(job, nonces=range(start, start + len(job.nonces)))
