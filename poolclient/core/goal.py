"""What makes a digest good enough.

A kernel does not judge a whole digest: it applies a cheap screen that lets every good digest
through, and a few others. So a hit that fails the goal may be an honest near miss, while one that
fails the screen proves that the device computed something else than the host did.
"""

import bisect
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Protocol, Self

EASIEST = 2**256 - 1
BITCOIN_DIFFICULTY_ONE = 0xFFFF << 208


class Goal(Protocol):
    @property
    def difficulty(self) -> float:
        """In the units of whoever set the goal."""

    @property
    def expected_hashes(self) -> float:
        """How many hashes one solution takes on average."""

    def met_by(self, digest: bytes) -> bool: ...

    def screens_in(self, digest: bytes) -> bool:
        """Whether a sound kernel may report this digest."""

    def reached_by(self, digest: bytes) -> "Goal":
        """The hardest goal of this kind that the digest meets."""

    def beside(self, digest: bytes) -> tuple[str, str]:
        """The digest and the goal, as text that can be compared by eye."""


@dataclass(frozen=True)
class Target:
    """Met by a digest that, read as a little-endian 256-bit number, is at most `value`."""

    value: int
    difficulty_one: int = BITCOIN_DIFFICULTY_ONE

    @classmethod
    def from_difficulty(cls, difficulty: Fraction, difficulty_one: int) -> Self:
        return cls(min(difficulty_one // difficulty, EASIEST), difficulty_one)

    @classmethod
    def from_bits(cls, bits: int, difficulty_one: int = BITCOIN_DIFFICULTY_ONE) -> Self:
        """Expand a header's compact form: a length in bytes, then the three leading bytes."""
        return cls(min(((bits & 0x7FFFFF) << 8 * (bits >> 24)) >> 24, EASIEST), difficulty_one)

    @property
    def top_word(self) -> int:
        """The 32 bits that kernels compare."""
        return self.value >> 224

    @property
    def difficulty(self) -> float:
        return self.difficulty_one / max(self.value, 1)

    @property
    def expected_hashes(self) -> float:
        return 2**256 / (self.value + 1)

    def met_by(self, digest: bytes) -> bool:
        return int.from_bytes(digest, "little") <= self.value

    def screens_in(self, digest: bytes) -> bool:
        return int.from_bytes(digest[28:], "little") <= self.top_word

    def reached_by(self, digest: bytes) -> Self:
        return replace(self, value=int.from_bytes(digest, "little"))

    def beside(self, digest: bytes) -> tuple[str, str]:
        return digest[::-1].hex(), f"{self.value:064x}"


@dataclass(frozen=True)
class Substring:
    """Bismuth's rule: the first bits of `key` must occur anywhere in the digest's hex text.

    Both are taken as ASCII, eight bits to a character.
    """

    key: str
    difficulty: int

    @property
    def expected_hashes(self) -> float:
        whole, rest = divmod(self.difficulty, 8)
        start = _bits(self.key[whole : whole + 1])[:rest]
        alike = sum(_bits(digit).startswith(start) for digit in "0123456789abcdef")
        places = len(self.key) + 1 - whole - bool(rest)
        return max(1.0, float(16 ** (whole + 1) / alike / places))

    def met_by(self, digest: bytes) -> bool:
        return _bits(self.key)[: self.difficulty] in _bits(digest.hex())

    def screens_in(self, digest: bytes) -> bool:
        return self.met_by(digest)

    def reached_by(self, digest: bytes) -> Self:
        key, text = _bits(self.key), _bits(digest.hex())
        missing = bisect.bisect(range(len(key) + 1), False, key=lambda n: key[:n] not in text)
        return replace(self, difficulty=missing - 1)

    def beside(self, digest: bytes) -> tuple[str, str]:
        return digest.hex(), f"{self.key}/{self.difficulty}"


def _bits(text: str) -> str:
    return "".join(f"{ord(character):08b}" for character in text)
