"""An algorithm as plain data, which can cross to a device process."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Algorithm:
    """A hash function with every parameter resolved."""

    name: str
    family: str
    n: int = 0
    """Entries in a ROMix scratchpad; 0 for a hash that has none."""

    def __str__(self) -> str:
        return self.name
