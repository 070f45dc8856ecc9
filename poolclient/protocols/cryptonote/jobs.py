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
"""Behind a proxy that shares a job by fixing the nonce's top byte, as NiceHash does."""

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
    blob: Header
    count = 1

    def header(self, index: int) -> Header:
        return self.blob


def is_randomx(seed_hash: str | None) -> bool:
    """Only RandomX has a seed."""
    return bool(seed_hash and seed_hash.strip("0"))


def read_notification(job: object) -> JobNotification:
    refuse_unknown_algorithm(job)
    return JobNotification.read("job", job)


def refuse_unknown_algorithm(job: object) -> None:
    """A job for another hash has other fields, which are not what is wrong with it."""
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
    if not notification.algo and is_randomx(notification.seed_hash):
        raise SourceError(f"its jobs have RandomX's seed_hash: {cryptonight.MONERO_LEFT}")
    name = notification.algo or configured.name
    if notification.variant not in (
        None,
        "",
        -1,
        "-1",
        "auto",
    ):  # Older pools name the variant apart.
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
    """A blob that comes with a nonce has its top byte fixed, whether or not the pool said so.

    Only a new block or a new algorithm voids earlier jobs: pools honour their last few.
    """
    algorithm, bits = _algorithm(notification, configured), 8 * len(notification.target)
    target = int.from_bytes(notification.target, "little")
    given = int.from_bytes(notification.blob[NONCE_OFFSET:SHORTEST_BLOB], "little")
    first = given - given % NONCES_PER_MINER
    tip = notification.blob[NONCE_OFFSET - 32 : NONCE_OFFSET]
    return Job(
        id=str(notification.job_id),
        algorithm=algorithm,
        template=OneBlob(Header.around(notification.blob, NONCE_OFFSET)),
        target=Target((target << 256 - bits) - 1, EASIEST),
        difficulty=Fraction((2**bits - 1) // target),
        previous_hash=tip,
        clean=not before
        or (before.previous_hash, before.height, before.algorithm)
        != (tip, notification.height, algorithm),
        nonces=range(first, first + NONCES_PER_MINER) if fixed_byte or given else ALL_NONCES,
        height=notification.height,
    )
