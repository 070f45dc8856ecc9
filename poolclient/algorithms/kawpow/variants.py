"""The table of KawPow and its kin, which are all ProgPoW with other constants."""

from dataclasses import dataclass

from poolclient.algorithms.common.dag.epoch import FIRST_PAGES, EpochRule

PARENTS = 512
RAVENCOIN_TAG = b"rAVENCOINKAWPOW"
"""The first letter really is in lower case."""
FIRO_LAST_WORD = 0x80008081


@dataclass(frozen=True)
class Variant:
    """One chain's constants. The defaults are KawPow's."""

    name: str
    typical_height: int
    epoch_rule: EpochRule
    aliases: tuple[str, ...] = ()
    period_length: int = 3
    registers: int = 32
    table_steps: int = 11
    math_steps: int = 18
    math_shift: int = 0
    """This number is added to the selector of each math step's operation."""
    rounds: int = 64
    first_padding: tuple[int, ...] = tuple(RAVENCOIN_TAG)
    """These 15 words follow the header hash and the nonce in the first permutation."""
    last_padding: tuple[int, ...] = tuple(RAVENCOIN_TAG[:9])
    """These 9 words follow the seed and the mix in the last permutation."""
    has_short_seed: bool = False
    """Whether the seed has 64 bits and the header hash is hashed twice, as in ProgPoW 0.9.2."""
    input_kind: str = "kawpow"


_ROWS = (
    Variant(
        "kawpow",
        4_685_000,
        EpochRule(7_500, PARENTS),
        aliases=("kawpow/rvn", "progpow-rvn", "progpow_raven"),
    ),
    Variant(
        "firopow",
        1_436_000,
        EpochRule(1_300, PARENTS, FIRST_PAGES * 3 // 2, last_growing=926, settles_at=650),
        aliases=("progpow-firo", "progpow_firo"),
        period_length=1,
        first_padding=(1, *[0] * 7, FIRO_LAST_WORD, *[0] * 6),
        last_padding=(0, 1, *[0] * 6, FIRO_LAST_WORD),
    ),
    Variant(
        "evrprogpow",
        2_165_000,
        EpochRule(12_000, PARENTS, 3 * FIRST_PAGES),
        aliases=("evrpow", "progpow-evr", "progpow_evr"),
        first_padding=tuple(b"EVRMORE-PROGPOW"),
        last_padding=tuple(b"EVRMORE-P"),
    ),
    Variant(
        "meowpow",
        2_225_000,
        EpochRule(7_500, PARENTS, quadrupled_from=110),
        period_length=6,
        registers=16,
        table_steps=6,
        math_steps=9,
        first_padding=tuple(b"MEOWCOINMEOWPOW"),
        last_padding=tuple(b"MEOWCOINM"),
    ),
    Variant(
        "meraki",
        1_250_000,
        EpochRule(27_500, PARENTS),
        aliases=("progpow-telestai", "progpow_telestai"),
        table_steps=12,
        math_steps=5,
        rounds=32,
    ),
    Variant(
        "progpowz",
        3_960_000,
        EpochRule(30_000, 256),
        aliases=("progpow-zano", "progpow_zano", "progpow-z"),
        period_length=50,
        table_steps=12,
        math_steps=20,
        math_shift=9,
        first_padding=(0,) * 15,
        last_padding=(0,) * 7,
        has_short_seed=True,
        input_kind="ethash",
    ),
)
VARIANTS = {variant.name: variant for variant in _ROWS}
