"""Bismuth's rule for a good hash, which is a match of text and not a numeric target."""

import bisect
from dataclasses import dataclass, replace
from typing import Self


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

    @property
    def screen(self) -> int:
        """The kernel applies the whole rule, so it needs only the number of bits to match."""
        return self.difficulty

    @property
    def strictest_screen(self) -> int:
        return 2**32 - 1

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
