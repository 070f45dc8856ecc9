"""The target that a hash must meet to be a share or a block.

A kernel does not compare a whole hash with the target. It applies a cheap 32-bit test, called the
screen, which passes every hash that meets the target and a few that do not. So a reported nonce
that misses the target may be an honest near miss, while one that fails the screen on the host
proves that the device computed a wrong hash.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, Protocol, Self

ByteOrder = Literal["little", "big"]

EASIEST = 2**256 - 1
BITCOIN_DIFFICULTY_ONE = 0xFFFF << 208


class TargetLike(Protocol):
    """Any rule that says which hashes are good enough. Most chains use the numeric `Target`."""

    @property
    def difficulty(self) -> float:
        """The difficulty, in the units of the pool or node that set the target."""

    @property
    def expected_hashes(self) -> float:
        """How many hashes it takes on average to find one solution."""

    @property
    def screen(self) -> int:
        """The 32-bit stand-in for this target, against which a kernel tests its hashes."""

    @property
    def strictest_screen(self) -> int:
        """The value of `screen` that passes the fewest hashes, for this type of target."""

    def met_by(self, digest: bytes) -> bool: ...

    def screens_in(self, digest: bytes) -> bool:
        """Tell whether the digest passes the kernel's 32-bit test, and so may be reported."""

    def reached_by(self, digest: bytes) -> "TargetLike":
        """Return the hardest target of this kind that the digest meets."""

    def beside(self, digest: bytes) -> tuple[str, str]:
        """Return the digest and the target as two texts that can be compared by eye."""


@dataclass(frozen=True)
class Target:
    """A digest meets this target if, read as a 256-bit number, it is at most `value`."""

    value: int
    difficulty_one: int = BITCOIN_DIFFICULTY_ONE
    byte_order: ByteOrder = "little"
    """The order in which the bytes of a digest are read."""

    @classmethod
    def from_difficulty(cls, difficulty: Fraction, difficulty_one: int) -> Self:
        return cls(min(difficulty_one // difficulty, EASIEST), difficulty_one)

    @classmethod
    def from_bits(cls, bits: int, difficulty_one: int = BITCOIN_DIFFICULTY_ONE) -> Self:
        """Expand a header's compact target (nBits): a length in bytes, then three leading bytes."""
        return cls(min(((bits & 0x7FFFFF) << 8 * (bits >> 24)) >> 24, EASIEST), difficulty_one)

    @property
    def screen(self) -> int:
        """The top 32 bits of the target, with which kernels compare the top 32 bits of a hash."""
        return self.value >> 224

    @property
    def strictest_screen(self) -> int:
        return 0

    @property
    def difficulty(self) -> float:
        return self.difficulty_one / max(self.value, 1)

    @property
    def expected_hashes(self) -> float:
        return 2**256 / (self.value + 1)

    def met_by(self, digest: bytes) -> bool:
        return self._number(digest) <= self.value

    def screens_in(self, digest: bytes) -> bool:
        return self._number(digest) >> 224 <= self.screen

    def reached_by(self, digest: bytes) -> Self:
        return replace(self, value=self._number(digest))

    def beside(self, digest: bytes) -> tuple[str, str]:
        return f"{self._number(digest):064x}", f"{self.value:064x}"

    def _number(self, digest: bytes) -> int:
        return int.from_bytes(digest, self.byte_order)
