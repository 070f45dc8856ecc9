"""scrypt with r = 1 and p = 1, the header being both password and salt."""

from Crypto.Protocol import KDF

from poolclient.algorithms.family import SCRYPT_DIFFICULTY_ONE, Family
from poolclient.algorithms.sha256d import sha256d
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import UsageError

LITECOIN_N = 1024
SIZES = {str(2**bits): 2**bits for bits in range(1, 25)}


class Scrypt(Family):
    name = "scrypt"
    aliases = dict.fromkeys(("litecoin", "dogecoin"), name) | dict.fromkeys(
        ("scrypt2", "scrypt^2", "scryptn2"), "scrypt:1048576"
    )
    difficulty_one = SCRYPT_DIFFICULTY_ONE

    def resolve(self, parameter: str | None) -> Algorithm:
        n = LITECOIN_N if parameter is None else SIZES.get(parameter)
        if n is None:
            raise UsageError(
                f"scrypt's N must be a power of two from 2 to {max(SIZES.values())}, "
                f"as in scrypt:2048, not '{parameter}'"
            )
        return Algorithm(self.name if n == LITECOIN_N else f"{self.name}:{n}", self.name, n)

    def likely_members(self) -> list[Algorithm]:
        return [self.resolve(size) for size in dict.fromkeys([str(LITECOIN_N), *SIZES])]

    def block_id(self, data: bytes, digest: bytes) -> str:
        return sha256d(data)[::-1].hex()

    def digest(self, algorithm: Algorithm, data: bytes) -> bytes:
        # Not hashlib.scrypt, which refuses N above 32768 at r = 1.
        return KDF.scrypt(data, data, 32, algorithm.n, 1, 1)

    def cpu_rate(self, algorithm: Algorithm) -> float:
        return 2**24 / (algorithm.n + 16)

    def cheap_variant(self, algorithm: Algorithm) -> Algorithm:
        return self.resolve(str(min(algorithm.n, LITECOIN_N)))
