"""The host code that is shared by the hashes built on scrypt's ROMix."""

from dataclasses import dataclass
from typing import TypeVar

from poolclient.algorithms.family import Family
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.model.target import BITCOIN_DIFFICULTY_ONE
from poolclient.model.text import format_size
from poolclient.system.cpu import HOST_MEMORY

LINE = 128
"""The size in bytes of one entry of a scratchpad."""
LARGEST_N = 2**30
LARGEST_QUICK_N = 2**16


@dataclass(frozen=True)
class RomixAlgorithm(Algorithm):
    n: int
    """The number of entries in a scratchpad."""


R = TypeVar("R", bound=RomixAlgorithm)


class RomixFamily(Family[R]):
    difficulty_one = BITCOIN_DIFFICULTY_ONE << 16

    def is_quick(self, algorithm: R) -> bool:
        return algorithm.n <= LARGEST_QUICK_N

    def require_host_memory(self, algorithm: R) -> None:
        require_room_to_check(algorithm.n)


def require_room_to_check(n: int, memory: int = HOST_MEMORY) -> None:
    """Raise UsageError unless the reference hash can keep a whole scratchpad in `memory`."""
    if LINE * n > (room := min(memory, LINE * LARGEST_N)):
        raise UsageError(
            f"N = {n} needs {format_size(LINE * n)} of the host's memory to check a share, "
            f"and {format_size(room)} can be had"
        )
