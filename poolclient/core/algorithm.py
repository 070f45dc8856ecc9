"""An algorithm as plain data, which can cross to a device process."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self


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
class Algorithm:
    """A hash function and its parameters."""

    name: str
    family: str
    n: int = 0
    """Entries in a ROMix scratchpad; 0 for a hash that has none."""
    schedule: Schedule | None = None
    """Set while `n` is still to be read from a header. No job's algorithm has one."""
    table: Path | None = None
    """The file that a hash mixes in, if it does."""
    height: int | None = None
    """The block's, if the hash depends on it."""
    miniature: bool = False
    """Shrunk for a self-test."""

    @property
    def on_device(self) -> Self:
        """Without what a device can change at no cost."""
        return replace(self, height=None)

    def __str__(self) -> str:
        return self.name
