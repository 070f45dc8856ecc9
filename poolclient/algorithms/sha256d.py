"""SHA-256 applied twice: Bitcoin's proof of work, and the merkle hash of all its relatives."""

import hashlib

from poolclient.algorithms.family import BITCOIN_DIFFICULTY_ONE, Family
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import UsageError


def sha256d(data: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(data).digest()).digest()


class Sha256d(Family):
    name = "sha256d"
    aliases = dict.fromkeys(("sha256", "sha-256", "sha-256d", "sha", "bitcoin"), name)
    difficulty_one = BITCOIN_DIFFICULTY_ONE

    def resolve(self, parameter: str | None) -> Algorithm:
        if parameter is not None:
            raise UsageError(f"sha256d takes no parameter, but '{parameter}' was given")
        return Algorithm(self.name, self.name)

    def digest(self, algorithm: Algorithm, data: bytes) -> bytes:
        return sha256d(data)

    def cpu_rate(self, algorithm: Algorithm) -> float:
        return 2**24
