"""An algorithm as plain data, which can be sent to a device process."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeAlias

if TYPE_CHECKING:  # numpy is slow to load, and most commands never need it.
    import numpy as np
    from numpy.typing import NDArray

DatasetSource: TypeAlias = "NDArray[np.uint32] | None"
"""The words that the host computes once, and from which each device derives its dataset."""


@dataclass(frozen=True)
class Algorithm:
    """A hash function. A family with parameters, such as scrypt's N, has a subclass for them."""

    name: str
    family: str

    @property
    def label(self) -> str:
        """The name, with whatever else decides how much memory the algorithm needs."""
        return self.name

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
        """A key that is equal for algorithms that can use the same dataset or scratchpads."""
        return self

    @property
    def program_key(self) -> Hashable:
        """A key that is equal for algorithms that can use the same compiled kernels."""
        return self

    @property
    def upcoming(self) -> Sequence[Self]:
        """The forms that the algorithm will take as its chain grows, which are prepared early."""
        return ()

    def needs_preparing_after(self, other: "Algorithm") -> bool:
        """Tell whether a device must rebuild kernels or memory to switch from `other` to this."""
        return (self.dataset_key, self.program_key) != (other.dataset_key, other.program_key)

    def for_a_device_process(self) -> Self:
        """Return the algorithm as it is to be sent to a device process.

        An algorithm whose hash looks up a large data file replaces the file's path by the /proc
        path of the daemon's open descriptor. The child then reads the very copy that the daemon
        checked, even if that has been deleted or exists only in memory.
        """
        return self

    def __str__(self) -> str:
        return self.name
