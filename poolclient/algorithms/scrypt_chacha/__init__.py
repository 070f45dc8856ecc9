"""scrypt-chacha, also called scrypt-jane, which is Yacoin's proof of work.

It is scrypt with ChaCha20/8 in place of Salsa20/8, and Keccak-512 in place of SHA-256. N is 2 **
(N-factor + 1).
"""

from dataclasses import dataclass

from Crypto.Hash import keccak

from poolclient.algorithms.coin import NO_CHAIN_KNOWN, Coin
from poolclient.algorithms.common.romix import RomixAlgorithm, RomixFamily
from poolclient.algorithms.family import HEADER_SIZE
from poolclient.model.errors import UsageError
from poolclient.model.job import HashResult

LONG_HEADER_SIZE = 84
LONG_HEADER_NFACTOR = 21
"""Yacoin's 84-byte headers always have this N-factor; the schedule does not apply to them."""
LARGEST_NFACTOR = 32
TYPICAL_TIME = 1372185504
"""The Unix time at which Yacoin reached N-factor 10."""
CHEAP_N = 256
KECCAK_BLOCK = 72


@dataclass(frozen=True)
class Schedule:
    """How a scrypt-chacha chain's N-factor grows with time. The defaults are Yacoin's."""

    start: int = 1367991200
    least: int = 4
    most: int = 30

    def nfactor(self, time: int) -> int:
        age = max(time - self.start, 0)
        doublings = max(age.bit_length() - 3, 0)
        steps = (170 * doublings + 25 * (age >> doublings & 3) - 2320) // 100
        return min(max(steps, self.least), self.most)


@dataclass(frozen=True)
class ChachaAlgorithm(RomixAlgorithm):
    schedule: Schedule | None = None
    """The schedule is set, and `n` is 0, until the N-factor is derived from a header's time."""

    @property
    def is_settled(self) -> bool:
        return self.schedule is None


def _keccak512(data: bytes) -> bytes:
    return keccak.new(data=data, digest_bits=512).digest()


def _pbkdf2(password: bytes, salt: bytes, size: int) -> bytes:
    """Run PBKDF2-HMAC-Keccak-512 with one iteration, for up to 128 bytes of output.

    The password must be longer than a Keccak block, as every header is.
    """
    key = _keccak512(password).ljust(KECCAK_BLOCK, b"\0")
    inner, outer = (bytes(byte ^ pad for byte in key) for pad in (0x36, 0x5C))
    blocks = (_keccak512(outer + _keccak512(inner + salt + n.to_bytes(4, "big"))) for n in (1, 2))
    return b"".join(blocks)[:size]


class ScryptChacha(RomixFamily[ChachaAlgorithm]):
    name = "scrypt-chacha"
    aliases = dict.fromkeys(("scrypt-jane", "scryptjane", "scrypt-chacha20", "chacha"), name)
    usage = "scrypt-chacha[:NFACTOR]"
    input_sizes = (HEADER_SIZE, LONG_HEADER_SIZE)

    def at(self, nfactor: int) -> ChachaAlgorithm:
        return ChachaAlgorithm(f"{self.name}:{nfactor}", self.name, 2 << nfactor)

    def resolve(self, parameter: str | None) -> ChachaAlgorithm:
        if parameter is None:
            return ChachaAlgorithm(self.name, self.name, n=0, schedule=Schedule())
        if parameter not in map(str, range(LARGEST_NFACTOR + 1)):
            raise UsageError(
                f"{self.name} takes an N-factor from 0 to {LARGEST_NFACTOR}, "
                f"as in {self.name}:{LONG_HEADER_NFACTOR}, not '{parameter}'"
            )
        return self.at(int(parameter))

    def likely_members(self) -> list[ChachaAlgorithm]:
        return [self.at(nfactor) for nfactor in range(Schedule.least, LARGEST_NFACTOR + 1)]

    def for_input(self, algorithm: ChachaAlgorithm, data: bytes) -> ChachaAlgorithm:
        if algorithm.schedule is None:
            return algorithm
        if len(data) == LONG_HEADER_SIZE:
            return self.at(LONG_HEADER_NFACTOR)
        return self.at(algorithm.schedule.nfactor(int.from_bytes(data[68:72], "little")))

    def typical(self, algorithm: ChachaAlgorithm) -> ChachaAlgorithm:
        return self.at(Schedule().nfactor(TYPICAL_TIME)) if algorithm.schedule else algorithm

    def cheap_variant(self, algorithm: ChachaAlgorithm) -> ChachaAlgorithm:
        return self.at(min(algorithm.n, CHEAP_N).bit_length() - 2)

    def hash(self, algorithm: ChachaAlgorithm, data: bytes) -> HashResult:
        # This import waits until it is needed, because numba is slow to load.
        from poolclient.algorithms.scrypt_chacha.reference import romix

        return HashResult(_pbkdf2(data, romix(_pbkdf2(data, data, 128), algorithm.n), 32))

    def cpu_rate(self, algorithm: ChachaAlgorithm) -> float:
        return 2**24 / (algorithm.n + 64)


def _relative(name: str, ticker: str, start: int) -> Coin:
    """Describe a copy of Yacoin, whose N-factor schedule starts at another time."""
    parameters = {"schedule": Schedule(start)}
    return Coin(name, ticker, ScryptChacha.name, parameters=parameters, note=NO_CHAIN_KNOWN)


FAMILIES = [ScryptChacha()]
COINS = [
    Coin("Yacoin", "YAC", "scrypt-chacha", note="it has no pool, and is mined at a node"),
    _relative("YBCoin", "YBC", 1372386273),
    _relative("UltraCoin", "UTC", 1388361600),
    _relative("CacheCoin", "CACH", 1388949883),
    _relative("LEOcoin", "LEO", 1402845776),
]
