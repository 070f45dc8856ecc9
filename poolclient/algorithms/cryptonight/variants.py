"""The table of CryptoNight's variants, which drives both the kernels and the reference hash."""

import re
from dataclasses import dataclass, replace
from enum import IntFlag, auto
from typing import Self

KIB = 1024
MIB = 1024 * KIB
LINE = 128
"""Explode writes, and implode reads, this many bytes of the scratchpad at a time."""
CHUNK = 512
"""cn/gpu's explode writes this many bytes of the scratchpad at a time."""
MIX_ROUNDS = 16
"""Variants with `Rule.MIX` add this many mixing rounds before explode and after implode."""


class Rule(IntFlag):
    """A way in which a variant differs from the original CryptoNight.

    The main loop's kernel gets each rule as a macro of the same name. A cell is 16 bytes of the
    scratchpad.
    """

    TWEAK = auto()
    """The main loop alters both of its stores, one by bytes of the blob (Monero's variant 1)."""
    FOLD = auto()
    """An iteration's second store also XORs its low word into its high word."""
    SHUFFLE = auto()
    """Each scratchpad access also shuffles the three neighbouring cells (Monero's variant 2)."""
    REVERSE = auto()
    """The shuffle takes the neighbouring cells in the opposite order."""
    ROOT = auto()
    """Each iteration of the main loop has an integer division and a square root."""
    PROGRAM = auto()
    """Each iteration of the main loop runs a random program, which the block's height chooses."""
    MIX = auto()
    """Explode and implode mix their eight cells, and implode reads the scratchpad twice."""
    DIVIDE = auto()
    """Each iteration of the main loop ends with a third access and a signed division."""
    INVERT = auto()
    """The address after the division of `DIVIDE` comes from the complement of the divisor."""
    TUBE = auto()
    """The main loop's AES round XORs each output column back into its input (cn-heavy/tube)."""
    CONCEAL = auto()
    """Floating-point noise is XORed into the cell before the main loop's AES round (cn/ccx)."""
    FLOATS = auto()
    """The variant is cn/gpu, which has its own explode and main loop, and no finaliser."""


ORIGINAL = Rule(0)
V2 = Rule.SHUFFLE | Rule.ROOT
HEAVY = Rule.MIX | Rule.DIVIDE


@dataclass(frozen=True)
class Variant:
    name: str
    size: int
    """The size of the scratchpad in bytes."""
    passes: int
    """The number of iterations of the main loop."""
    rules: Rule
    aliases: str = ""
    """The names that pools and other miners use, separated by spaces. Names that differ only in
    punctuation need not be listed."""
    reach: int = 0
    """The number of scratchpad bytes that the main loop visits, or 0 if it visits them all."""

    @property
    def mask(self) -> int:
        """The mask that turns an address into the byte offset of a 16-byte cell (64 for cn/gpu)."""
        return (self.reach or self.size) - (64 if Rule.FLOATS in self.rules else 16)

    def miniature(self) -> Self:
        """Return a variant with the same rules but a tiny scratchpad and loop, for self-tests."""
        passes = 4 if Rule.FLOATS in self.rules else 64
        return replace(self, size=KIB, passes=passes, reach=KIB * self.reach // self.size)


VARIANTS = {
    variant.name: variant
    for variant in (
        Variant("cn/0", 2 * MIB, 0x80000, ORIGINAL, "cn"),
        Variant("cn/1", 2 * MIB, 0x80000, Rule.TWEAK, "cn-v7 cn-monerov7"),
        Variant("cn/2", 2 * MIB, 0x80000, V2, "cn-v8 cn-monerov8"),
        Variant("cn/r", 2 * MIB, 0x80000, Rule.SHUFFLE | Rule.PROGRAM, "cn/4"),
        Variant("cn/fast", 2 * MIB, 0x40000, Rule.TWEAK, "cn/msr cn-masari"),
        Variant("cn/half", 2 * MIB, 0x40000, V2, "cn-v8-half cn-fast-v2"),
        Variant("cn/xao", 2 * MIB, 0x100000, ORIGINAL, "cn-alloy"),
        Variant("cn/rto", 2 * MIB, 0x80000, Rule.TWEAK | Rule.FOLD),
        Variant("cn/rwz", 2 * MIB, 0x60000, V2 | Rule.REVERSE, "cn-v8-rwz cn-v8-reversewaltz"),
        Variant("cn/zls", 2 * MIB, 0x60000, V2, "cn-v8-zelerius"),
        Variant("cn/double", 2 * MIB, 0x100000, V2, "cn-v8-dbl cn-v8-double"),
        Variant("cn/ccx", 2 * MIB, 0x40000, Rule.CONCEAL, "cn/conceal"),
        Variant("cn-lite/0", MIB, 0x40000, ORIGINAL, "cn-lite cn-light"),
        Variant("cn-lite/1", MIB, 0x40000, Rule.TWEAK, "cn-lite-v1 cn-lite-v7 cn-aeonv7"),
        Variant("cn-heavy/0", 4 * MIB, 0x40000, HEAVY, "cn-heavy"),
        Variant("cn-heavy/xhv", 4 * MIB, 0x40000, HEAVY | Rule.INVERT, "cn-haven cn-xhv"),
        Variant(
            "cn-heavy/tube",
            4 * MIB,
            0x40000,
            HEAVY | Rule.TWEAK | Rule.FOLD | Rule.TUBE,
            "cn-bittube2 cn-saber",
        ),
        Variant(
            "cn-pico",
            256 * KIB,
            0x10000,
            V2,
            "cn-pico/0 cn-pico/trtl cn-trtl cn-turtle cn-ultralite cn-v8-trtl",
            reach=128 * KIB,
        ),
        Variant("cn-pico/tlo", 256 * KIB, 0x10000, V2, "cn-talleo cn-tlo cn/ultra"),
        Variant(
            "cn/upx2", 128 * KIB, 0x4000, V2 | Rule.REVERSE, "cn-extremelite/upx2 cn-upx cn-v8-upx2"
        ),
        Variant("cn/gpu", 2 * MIB, 0xC000, Rule.FLOATS | Rule.MIX),
    )
}


def _normalised(name: str) -> str:
    return re.sub("[-_/]", "", name.strip().lower()).replace("cryptonight", "cn")


_BY_NAME = {
    _normalised(name): variant
    for variant in VARIANTS.values()
    for name in (variant.name, *variant.aliases.split())
}


def find_variant(name: str) -> Variant | None:
    """Return the variant with this name or alias, or None.

    Case and punctuation are ignored: `cryptonight_lite`, `CN-Lite` and `cn-lite/0` are one variant.
    """
    return _BY_NAME.get(_normalised(name))


def is_family_name(name: str) -> bool:
    """Tell whether a name leaves the variant open, like `cryptonight-lite` but unlike `cn/0`."""
    return _normalised(name) in ("cn", "cnlite", "cnlight", "cnheavy", "cnpico")
