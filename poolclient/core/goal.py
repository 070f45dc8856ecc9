"""What makes a digest good enough.

A kernel does not judge a whole digest: it applies a cheap screen that lets every good digest
through, and a few others. So a hit that fails the goal may be an honest near miss, while one that
fails the screen proves that the device computed something else than the host did.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol, Self

EASIEST = 2**256 - 1


class Goal(Protocol):
    @property
    def expected_hashes(self) -> float:
        """How many hashes one solution takes on average."""

    def met_by(self, digest: bytes) -> bool: ...

    def screens_in(self, digest: bytes) -> bool:
        """Whether a sound kernel would report this digest."""


@dataclass(frozen=True)
class Target:
    """Met by a digest that, read as a little-endian 256-bit number, is at most `value`."""

    value: int

    @classmethod
    def from_difficulty(cls, difficulty: Fraction, difficulty_one: int) -> Self:
        return cls(min(difficulty_one // difficulty, EASIEST))

    @classmethod
    def from_bits(cls, bits: int) -> Self:
        """Expand a header's compact form: a length in bytes, then the three leading bytes."""
        return cls(min(((bits & 0x7FFFFF) << 8 * (bits >> 24)) >> 24, EASIEST))

    @property
    def top_word(self) -> int:
        """The 32 bits that kernels compare."""
        return self.value >> 224

    @property
    def expected_hashes(self) -> float:
        return 2**256 / (self.value + 1)

    def met_by(self, digest: bytes) -> bool:
        return int.from_bytes(digest, "little") <= self.value

    def screens_in(self, digest: bytes) -> bool:
        return int.from_bytes(digest[28:], "little") <= self.top_word
