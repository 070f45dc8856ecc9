"""An algorithm as plain data, which can be sent to a device process."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Algorithm:
    """A hash function. A family with parameters has a subclass that holds them."""

    name: str
    family: str

    @property
    def is_settled(self) -> bool:
        """Whether every parameter is known, as it always is in a job's algorithm.

        The value is False while a parameter, such as an N-factor, must still be read from a header.
        """
        return True

    @property
    def needs_height(self) -> bool:
        """Whether the hash depends on the height of the block."""
        return False

    def at_height(self, height: int | None) -> Self:
        """Return the algorithm for a block at this height."""
        return self

    @property
    def dataset_key(self) -> Hashable:
        """A device keeps its dataset or scratchpads for as long as this stays the same."""
        return self

    @property
    def program_key(self) -> Hashable:
        """A device keeps its compiled kernels for as long as this stays the same."""
        return self

    def needs_preparing_after(self, other: "Algorithm") -> bool:
        """Tell whether a device that is ready for `other` has anything to build for this one."""
        return (self.dataset_key, self.program_key) != (other.dataset_key, other.program_key)

    def for_a_device_process(self) -> Self:
        """Return the algorithm with its files named so that a child process can open them."""
        return self

    def __str__(self) -> str:
        return self.name
