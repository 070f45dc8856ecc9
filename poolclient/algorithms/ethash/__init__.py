"""Ethash, which Ethereum left in 2022, and Ethereum Classic's Etchash, whose epochs are longer."""

from dataclasses import dataclass

from poolclient.algorithms.coin import Coin
from poolclient.algorithms.common.dag import DagAlgorithm, DagFamily
from poolclient.algorithms.common.dag.epoch import EpochRule
from poolclient.model.errors import UsageError
from poolclient.model.job import HashResult

PARENTS = 256
EPOCH_RULES = {
    "etchash": EpochRule(60_000, PARENTS, seeds_per_epoch=2),
    "ethash": EpochRule(30_000, PARENTS),
}
ETHEREUM = ("ethereum", "eth", "ether")
ETHEREUM_LEFT = (
    "Ethereum has had no proof of work since September 2022. Ethereum Classic is mined with "
    "-a etchash, and EthereumPoW and other forks with -a ethash"
)


@dataclass(frozen=True)
class EthashAlgorithm(DagAlgorithm):
    @property
    def epoch_rule(self) -> EpochRule:
        return EPOCH_RULES[self.name]


class Ethash(DagFamily[EthashAlgorithm]):
    input_kind = "ethash"
    algorithm_type = EthashAlgorithm
    relatives = tuple(EPOCH_RULES)

    def __init__(self, name: str, typical_height: int, *aliases: str) -> None:
        self.name, self.typical_height = name, typical_height
        self.aliases = dict.fromkeys(aliases, name)

    def find(self, text: str) -> EthashAlgorithm | None:
        if text in ETHEREUM:
            raise UsageError(f"'{text}' cannot be mined: {ETHEREUM_LEFT}")
        return super().find(text)

    def hash(self, algorithm: EthashAlgorithm, data: bytes) -> HashResult:
        from poolclient.algorithms.ethash.reference import hashimoto  # numba is slow to load.

        return hashimoto(algorithm.epoch, data)

    def block_id(self, data: bytes, digest: bytes) -> None:
        """A block's id is a hash of its whole header, which a miner never sees."""

    def cpu_rate(self, algorithm: EthashAlgorithm) -> float:
        return 2**9


FAMILIES = [
    Ethash("etchash", 26_000_000, "ecip1099"),
    Ethash("ethash", 25_680_000, "daggerhashimoto", "dagger-hashimoto", "dagger"),
]
COINS = [
    Coin("Ethereum Classic", "ETC", "etchash", note="ASICs also mine it"),
    Coin("EthereumPoW", "ETHW", "ethash"),
    Coin("OctaSpace", "OCTA", "ethash", typical_height=11_100_000),
]
