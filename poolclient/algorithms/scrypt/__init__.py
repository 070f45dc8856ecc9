"""The scrypt proof of work, which has r = 1 and p = 1 and uses the header as password and salt."""

from Crypto.Protocol import KDF

from poolclient.algorithms.coin import MINED_BY_ASICS, Coin
from poolclient.algorithms.common.romix import RomixAlgorithm, RomixFamily
from poolclient.algorithms.sha256d import sha256d
from poolclient.model.errors import UsageError
from poolclient.model.job import HashResult

LITECOIN_N = 1024
SIZES = {str(2**bits): 2**bits for bits in range(1, 25)}


class Scrypt(RomixFamily[RomixAlgorithm]):
    name = "scrypt"
    aliases = dict.fromkeys(("scrypt2", "scrypt^2", "scryptn2"), "scrypt:1048576")
    usage = "scrypt[:N]"

    def resolve(self, parameter: str | None) -> RomixAlgorithm:
        n = LITECOIN_N if parameter is None else SIZES.get(parameter)
        if n is None:
            raise UsageError(
                f"scrypt's N must be a power of two from 2 to {max(SIZES.values())}, "
                f"as in scrypt:2048, not '{parameter}'"
            )
        return RomixAlgorithm(self.name if n == LITECOIN_N else f"{self.name}:{n}", self.name, n)

    def likely_members(self) -> list[RomixAlgorithm]:
        return [self.resolve(size) for size in dict.fromkeys([str(LITECOIN_N), *SIZES])]

    def block_id(self, data: bytes, digest: bytes) -> str:
        return sha256d(data)[::-1].hex()

    def hash(self, algorithm: RomixAlgorithm, data: bytes) -> HashResult:
        # hashlib.scrypt cannot be used, because it refuses an N above 32768 when r is 1.
        return HashResult(KDF.scrypt(data, data, 32, algorithm.n, 1, 1))

    def cpu_rate(self, algorithm: RomixAlgorithm) -> float:
        return 2**24 / (algorithm.n + 16)

    def cheap_variant(self, algorithm: RomixAlgorithm) -> RomixAlgorithm:
        return self.resolve(str(min(algorithm.n, LITECOIN_N)))


FAMILIES = [Scrypt()]
COINS = [
    Coin("Litecoin", "LTC", "scrypt", note=MINED_BY_ASICS),
    Coin("Dogecoin", "DOGE", "scrypt", note=MINED_BY_ASICS),
]
