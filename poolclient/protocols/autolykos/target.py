"""Works out a share's target from a job's b and the d of mining.set_difficulty.

Some pools put the share's target in b, and set d to 1. Others put the network's target in b, and
multiply it by d. So b times d suits both, and a larger d is easier, unlike Bitcoin's difficulty.
"""

from fractions import Fraction

from poolclient.algorithms.autolykos import target_below
from poolclient.model.target import BITCOIN_DIFFICULTY_ONE, Target

RESTATED_PRODUCT = BITCOIN_DIFFICULTY_ONE * 2**32
LEAST_RATIO, GREATEST_RATIO = Fraction("0.99"), Fraction("1.000001")
"""Miningcore rounds b down to a few digits, and sends d as a float."""


def targets_for(b: int, d: Fraction) -> tuple[Target, Target | None]:
    """Return the target of a share, and the network's target if the pool has revealed it."""
    if d == 1 or _only_restates(b, d):
        return target_below(b), None
    network_target = target_below(b) if d > 1 else None
    return target_below(max(int(b * d), 1)), network_target


def _only_restates(b: int, d: Fraction) -> bool:
    """Tell whether d is an ordinary difficulty, which says again that b is the share's target.

    Miningcore sends such a d to what it takes for NiceHash. It shows in the product of the two,
    which is a constant that nearly every hash would meet.
    """
    return LEAST_RATIO <= b * d / RESTATED_PRODUCT <= GREATEST_RATIO
