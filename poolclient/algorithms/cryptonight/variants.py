"""The one table of CryptoNight's variants, which drives both the kernels and the reference."""

import re
from dataclasses import dataclass, replace
from enum import IntFlag, auto
from typing import Self

KIB = 1024
MIB = 1024 * KIB
LINE = 128
"""Bytes that explode writes, and implode reads, at a time."""
CHUNK = 512
"""Bytes that cn/gpu's explode writes at a time."""
STIRS = 16
"""Rounds with which the variants that mix begin explode and end implode."""


class Rule(IntFlag):
    """A departure from the original hash. Kernels see each as a macro of the same name."""

    TWEAK = auto()
    """Monero's variant 1: alters what is stored, by bytes of the input."""
    FOLD = auto()
    """The second store also folds its low word into its high one."""
    SHUFFLE = auto()
    """Each access also moves the three neighbouring cells."""
    REVERSE = auto()
    """The shuffle goes the other way round."""
    ROOT = auto()
    """Each pass has a division and a square root."""
    PROGRAM = auto()
    """Each pass runs a random program, which the block's height chooses."""
    MIX = auto()
    """Explode and implode mix their eight cells, and implode goes through twice."""
    DIVIDE = auto()
    """Each pass ends with a third access and a signed division."""
    INVERT = auto()
    """That division's next address comes from the complement of its divisor."""
    TUBE = auto()
    """The AES round feeds each column that it has made back into its input."""
    CONCEAL = auto()
    """Floating-point noise goes into the cell before the AES round."""
    FLOATS = auto()
    """cn/gpu: its own explode and main loop, and no finaliser."""


ORIGINAL = Rule(0)
V2 = Rule.SHUFFLE | Rule.ROOT
HEAVY = Rule.MIX | Rule.DIVIDE


@dataclass(frozen=True)
class Variant:
    name: str
    size: int
    """Bytes of scratchpad."""
    passes: int
    rules: Rule
    spellings: str = ""
    """What pools and other miners call it, besides the same name with other punctuation."""
    reach: int = 0
    """How much of the scratchpad the main loop visits, if not all."""

    @property
    def mask(self) -> int:
        """Turns a word into the byte offset of a cell, or for cn/gpu, of four."""
        return (self.reach or self.size) - (64 if Rule.FLOATS in self.rules else 16)

    def miniature(self) -> Self:
        """The same rules, at next to no cost."""
        passes = 4 if Rule.FLOATS in self.rules else 64
        return replace(self, size=KIB, passes=passes, reach=KIB * self.reach // self.size)


VARIANTS = {
    variant.name: variant
    for variant in (
        Variant("cn/0", 2 * MIB, 0x80000, ORIGINAL, "cn"),
        Variant("cn/1", 2 * MIB, 0x80000, Rule.TWEAK, "cn-v7 cn-monerov7"),
        Variant("cn/2", 2 * MIB, 0x80000, V2, "cn-v8 cn-monerov8"),
        Variant("cn/r", 2 * MIB, 0x80000, Rule.SHUFFLE | Rule.PROGRAM, "cn/4"),
        Variant("cn/fast", 2 * MIB, 0x40000, Rule.TWEAK, "cn/msr"),
        Variant("cn/half", 2 * MIB, 0x40000, V2),
        Variant("cn/xao", 2 * MIB, 0x100000, ORIGINAL, "cn-alloy"),
        Variant("cn/rto", 2 * MIB, 0x80000, Rule.TWEAK | Rule.FOLD),
        Variant("cn/rwz", 2 * MIB, 0x60000, V2 | Rule.REVERSE),
        Variant("cn/zls", 2 * MIB, 0x60000, V2),
        Variant("cn/double", 2 * MIB, 0x100000, V2),
        Variant("cn/ccx", 2 * MIB, 0x40000, Rule.CONCEAL, "cn/conceal"),
        Variant("cn-lite/0", MIB, 0x40000, ORIGINAL, "cn-lite cn-light"),
        Variant("cn-lite/1", MIB, 0x40000, Rule.TWEAK, "cn-lite-v7 cn-aeonv7"),
        Variant("cn-heavy/0", 4 * MIB, 0x40000, HEAVY, "cn-heavy"),
        Variant("cn-heavy/xhv", 4 * MIB, 0x40000, HEAVY | Rule.INVERT, "cn-haven"),
        Variant(
            "cn-heavy/tube",
            4 * MIB,
            0x40000,
            HEAVY | Rule.TWEAK | Rule.FOLD | Rule.TUBE,
            "cn-bittube2",
        ),
        Variant(
            "cn-pico",
            256 * KIB,
            0x10000,
            V2,
            "cn-pico/0 cn-pico/trtl cn-trtl cn-turtle cn-ultralite",
            reach=128 * KIB,
        ),
        Variant("cn-pico/tlo", 256 * KIB, 0x10000, V2, "cn-talleo cn/ultra"),
        Variant("cn/upx2", 128 * KIB, 0x4000, V2 | Rule.REVERSE, "cn-extremelite/upx2"),
        Variant("cn/gpu", 2 * MIB, 0xC000, Rule.FLOATS | Rule.MIX),
    )
}


def _plain(name: str) -> str:
    return re.sub("[-_/]", "", name.strip().lower()).replace("cryptonight", "cn")


_BY_SPELLING = {
    _plain(spelling): variant
    for variant in VARIANTS.values()
    for spelling in (variant.name, *variant.spellings.split())
}


def find_variant(name: str) -> Variant | None:
    """`cryptonight_lite`, `CN-Lite` and `cn-lite/0` are all one."""
    return _BY_SPELLING.get(_plain(name))


def is_family_name(name: str) -> bool:
    """Tell whether a name leaves the variant open, as `cryptonight-lite` does and `cn/0` not."""
    return _plain(name) in ("cn", "cnlite", "cnlight", "cnheavy", "cnpico")
