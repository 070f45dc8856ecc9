"""The jobs of a CryptoNote pool. Each is one blob, with its own target and algorithm."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated

from pydantic import AfterValidator, Field

from poolclient.algorithms import cryptonight
from poolclient.algorithms.cryptonight import LONGEST_BLOB, NONCE_OFFSET, SHORTEST_BLOB
from poolclient.algorithms.cryptonight.variants import is_family_name
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import ALL_NONCES, Header, Job
from poolclient.model.target import EASIEST, Target
from poolclient.net.errors import SourceError
from poolclient.protocols.common.fields import Hex, Id, Reply, hex_bytes

NONCES_PER_MINER = 2**24
"""The nonces that a miner gets from a proxy that fixes the nonce's top byte, as NiceHash does."""

Height = Annotated[int, Field(ge=0, lt=2**64)]


def _usable_target(target: bytes) -> bytes:
    if len(target) not in (4, 8):
        raise ValueError(f"{2 * len(target)} hex digits, where 8 or 16 belong")
    if not any(target):
        raise ValueError("zero, which no hash meets")
    return target


class JobNotification(Reply, frozen=True):
    job_id: Id
    blob: Annotated[bytes, hex_bytes(SHORTEST_BLOB, LONGEST_BLOB)]
    target: Annotated[Hex, AfterValidator(_usable_target)]
    algo: Annotated[str, Field(max_length=256)] | None = None
    variant: Id | None = None
    height: Height | None = None
    seed_hash: str | None = None


@dataclass(frozen=True)
class OneBlob:
    """A template that has only one blob to hash."""

    blob: Header
    count = 1

    def header(self, index: int) -> Header:
        return self.blob


def is_randomx(seed_hash: str | None) -> bool:
    """Tell whether a job is for RandomX, the only algorithm whose jobs have a nonzero seed hash."""
    return bool(seed_hash and seed_hash.strip("0"))


def read_notification(job: object) -> JobNotification:
    refuse_unknown_algorithm(job)
    return JobNotification.read("job", job)


def refuse_unknown_algorithm(job: object) -> None:
    """Raise SourceError if a raw job names an algorithm that is not supported.

    Call this before validating the job. A job for another algorithm has other fields, and an error
    about a field would hide the real cause.
    """
    match job:
        case {"algo": str(name)} if name:
            _named(name)


def _named(name: str) -> Algorithm:
    if algorithm := cryptonight.named(name):
        return algorithm
    is_randomx = cryptonight.RANDOMX.fullmatch(name)
    why = cryptonight.MONERO_LEFT if is_randomx else "poolclient has none such"
    raise SourceError(f"it asks for the algorithm '{name}': {why}")


def _algorithm(notification: JobNotification, configured: Algorithm) -> Algorithm:
    """Return the algorithm that a job names, or the configured one if it names none."""
    if not notification.algo and is_randomx(notification.seed_hash):
        raise SourceError(f"its jobs have RandomX's seed_hash: {cryptonight.MONERO_LEFT}")
    name = notification.algo or configured.name
    # Older pools name the variant in a field of its own.
    if notification.variant not in (None, "", -1, "-1", "auto"):
        family = notification.algo or configured.name.partition("/")[0]
        if is_family_name(family):
            name = f"{family}/{notification.variant}"
    algorithm = _named(name)
    if algorithm.needs_height and notification.height is None:
        raise SourceError(f"malformed job: height: missing, and {algorithm} needs it")
    return algorithm.at_height(notification.height)


def make_job(
    notification: JobNotification, configured: Algorithm, fixed_byte: bool, before: Job | None
) -> Job:
    """Make a job from a notification. `before` is the connection's previous job.

    If the blob comes with a nonzero nonce, the nonce's top byte is kept fixed, whether or not the
    pool asked for that. Only a new block or a new algorithm makes a clean job, because pools accept
    shares for their last few jobs.
    """
    algorithm, bits = _algorithm(notification, configured), 8 * len(notification.target)
    target = int.from_bytes(notification.target, "little")
    blob_nonce = int.from_bytes(notification.blob[NONCE_OFFSET:SHORTEST_BLOB], "little")
    first_nonce = blob_nonce - blob_nonce % NONCES_PER_MINER
    tip = notification.blob[NONCE_OFFSET - 32 : NONCE_OFFSET]
    continues_last_job = (
        before is not None
        and before.previous_hash == tip
        and before.height == notification.height
        and before.algorithm == algorithm
    )
    return Job(
        id=str(notification.job_id),
        algorithm=algorithm,
        template=OneBlob(Header.around(notification.blob, NONCE_OFFSET)),
        target=Target((target << 256 - bits) - 1, EASIEST),
        difficulty=Fraction((2**bits - 1) // target),
        previous_hash=tip,
        clean=not continues_last_job,
        nonces=range(first_nonce, first_nonce + NONCES_PER_MINER)
        if fixed_byte or blob_nonce
        else ALL_NONCES,
        height=notification.height,
    )
