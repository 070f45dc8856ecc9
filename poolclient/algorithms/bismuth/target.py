"""Bismuth's rule for a good hash, which is a match of text and not a numeric target."""

import bisect
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Substring:
    """A target that a digest meets if its hex text contains the first `difficulty` bits of `key`.

    Both texts are compared as ASCII, with eight bits to a character. The match may be anywhere.
    """

    key: str
    difficulty: int

    @property
    def expected_hashes(self) -> float:
        whole_characters, extra_bits = divmod(self.difficulty, 8)
        # The character after the whole ones need match only in its first `extra_bits` bits.
        prefix = _bits(self.key[whole_characters : whole_characters + 1])[:extra_bits]
        matching_digits = [digit for digit in "0123456789abcdef" if _bits(digit).startswith(prefix)]
        match_length = whole_characters + 1 if extra_bits else whole_characters
        positions = len(self.key) + 1 - match_length
        return max(1.0, float(16 ** (whole_characters + 1) / len(matching_digits) / positions))

    @property
    def screen(self) -> int:
        """The number of bits to match, from which the kernel applies the exact rule."""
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
        # A binary search finds the length of the shortest prefix of the key that the text lacks.
        lengths = range(len(key) + 1)
        shortest_missing = bisect.bisect(lengths, False, key=lambda n: key[:n] not in text)
        return replace(self, difficulty=shortest_missing - 1)

    def beside(self, digest: bytes) -> tuple[str, str]:
        return digest.hex(), f"{self.key}/{self.difficulty}"


def _bits(text: str) -> str:
    return "".join(f"{ord(character):08b}" for character in text)
