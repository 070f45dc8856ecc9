"""SHA-256 applied twice: Bitcoin's proof of work, and the merkle hash of all its relatives."""

import hashlib

from poolclient.algorithms.coin import MINED_BY_ASICS, Coin
from poolclient.algorithms.family import Family
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import HashResult


def sha256d(data: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(data).digest()).digest()


class Sha256d(Family[Algorithm]):
    name = "sha256d"
    aliases = dict.fromkeys(("sha256", "sha-256", "sha-256d", "sha"), name)

    def hash(self, algorithm: Algorithm, data: bytes) -> HashResult:
        return HashResult(sha256d(data))

    def cpu_rate(self, algorithm: Algorithm) -> float:
        return 2**24


FAMILIES = [Sha256d()]
COINS = [
    Coin("Bitcoin", "BTC", "sha256d", note=MINED_BY_ASICS),
    Coin("Bitcoin Cash", "BCH", "sha256d", note=MINED_BY_ASICS),
    Coin("Bitcoin SV", "BSV", "sha256d", note=MINED_BY_ASICS),
    Coin("eCash", "XEC", "sha256d", note=MINED_BY_ASICS),
]
