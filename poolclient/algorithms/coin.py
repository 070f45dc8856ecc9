"""A coin: the names by which people know it, and the algorithm that mines it."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

MINED_BY_ASICS = "ASICs dominate it"
NO_CHAIN_KNOWN = "no live chain is known"


@dataclass(frozen=True)
class Coin:
    name: str
    ticker: str
    algorithm: str
    """The algorithm's name, as -a takes it."""
    aliases: tuple[str, ...] = ()
    parameters: Mapping[str, object] = field(default_factory=dict, compare=False)
    """The fields of the algorithm that this chain sets to values of its own."""
    typical_height: int | None = None
    """The height expected in December 2026, for a chain that is not its algorithm's main one."""
    note: str = ""

    @property
    def spellings(self) -> list[str]:
        return [spelling_of(name) for name in (self.name, self.ticker, *self.aliases)]


def spelling_of(name: str) -> str:
    """Reduce a coin's name to the form in which names are compared.

    That has no case, no separators, and no ticker in brackets as in "Ravencoin (RVN)".
    """
    return re.sub(r"[\s_.$-]|\(\w{2,5}\)", "", unicodedata.normalize("NFKC", name).lower())
