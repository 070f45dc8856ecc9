"""SHA-256 applied twice: Bitcoin's proof of work, and the merkle hash of all its relatives."""

import hashlib

from poolclient.algorithms.family import Family
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import HashResult


def sha256d(data: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(data).digest()).digest()


class Sha256d(Family[Algorithm]):
    name = "sha256d"
    aliases = dict.fromkeys(("sha256", "sha-256", "sha-256d", "sha", "bitcoin"), name)

    def hash(self, algorithm: Algorithm, data: bytes) -> HashResult:
        return HashResult(sha256d(data))

    def cpu_rate(self, algorithm: Algorithm) -> float:
        return 2**24


FAMILIES = [Sha256d()]
