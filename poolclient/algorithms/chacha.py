"""scrypt-chacha, also called scrypt-jane: Yacoin's proof of work.

It is scrypt with ChaCha20/8 for Salsa20/8 and Keccak-512 for SHA-256. N is 2 ** (N-factor + 1).
"""

from Crypto.Hash import keccak

from poolclient.algorithms.family import HEADER_SIZE, SCRYPT_DIFFICULTY_ONE, Family
from poolclient.core.algorithm import Algorithm, Schedule
from poolclient.core.errors import UsageError

LONG_HEADER_SIZE = 84
LONG_HEADER_NFACTOR = 21
"""Yacoin's since its headers grew; the schedule does not apply to them."""
LARGEST_NFACTOR = 32
TYPICAL_TIME = 1372185504
"""When Yacoin reached N-factor 10."""
CHEAP_N = 256
KECCAK_BLOCK = 72


def _keccak512(data: bytes) -> bytes:
    return keccak.new(data=data, digest_bits=512).digest()


def _pbkdf2(password: bytes, salt: bytes, size: int) -> bytes:
    """One iteration, for a password that is longer than a block."""
    key = _keccak512(password).ljust(KECCAK_BLOCK, b"\0")
    inner, outer = (bytes(byte ^ pad for byte in key) for pad in (0x36, 0x5C))
    blocks = (_keccak512(outer + _keccak512(inner + salt + n.to_bytes(4, "big"))) for n in (1, 2))
    return b"".join(blocks)[:size]


class ScryptChacha(Family):
    name = "scrypt-chacha"
    aliases = dict.fromkeys(
        ("scrypt-jane", "scryptjane", "scrypt-chacha20", "chacha", "yacoin"), name
    )
    difficulty_one = SCRYPT_DIFFICULTY_ONE
    input_sizes = (HEADER_SIZE, LONG_HEADER_SIZE)

    def at(self, nfactor: int) -> Algorithm:
        return Algorithm(f"{self.name}:{nfactor}", self.name, 2 << nfactor)

    def resolve(self, parameter: str | None) -> Algorithm:
        if parameter is None:
            return Algorithm(self.name, self.name, schedule=Schedule())
        if parameter not in map(str, range(LARGEST_NFACTOR + 1)):
            raise UsageError(
                f"{self.name} takes an N-factor from 0 to {LARGEST_NFACTOR}, "
                f"as in {self.name}:{LONG_HEADER_NFACTOR}, not '{parameter}'"
            )
        return self.at(int(parameter))

    def likely_members(self) -> list[Algorithm]:
        return [self.at(nfactor) for nfactor in range(Schedule.least, LARGEST_NFACTOR + 1)]

    def for_input(self, algorithm: Algorithm, data: bytes) -> Algorithm:
        if algorithm.schedule is None:
            return algorithm
        if len(data) == LONG_HEADER_SIZE:
            return self.at(LONG_HEADER_NFACTOR)
        return self.at(algorithm.schedule.nfactor(int.from_bytes(data[68:72], "little")))

    def typical(self, algorithm: Algorithm) -> Algorithm:
        return self.at(Schedule().nfactor(TYPICAL_TIME)) if algorithm.schedule else algorithm

    def cheap_variant(self, algorithm: Algorithm) -> Algorithm:
        return self.at(min(algorithm.n, CHEAP_N).bit_length() - 2)

    def digest(self, algorithm: Algorithm, data: bytes) -> bytes:
        from poolclient.algorithms.chacha_romix import romix  # Only now: numba is slow to load.

        return _pbkdf2(data, romix(_pbkdf2(data, data, 128), algorithm.n), 32)

    def cpu_rate(self, algorithm: Algorithm) -> float:
        return 2**24 / (algorithm.n + 64)
