"""Formats the constants of AES, the finalisers and cn/gpu as the macros that the kernels use."""

from collections.abc import Iterator

import numpy as np

from poolclient.algorithms.cryptonight import aes, blake, jh, orders, skein
from poolclient.opencl.program import listed


def _sliced_jh_constants() -> Iterator[int]:
    """Yield JH's round constants as 64-bit words, reordered for the bit-sliced kernel.

    The kernel keeps the elements in other places than the specification does. This tracks where
    each element is in every round, so that it gets its own bit of that round's constant.
    """
    destinations = np.argsort(jh.sources(256))
    even, odd = np.arange(0, 256, 2), np.arange(1, 256, 2)
    for turn, bits in enumerate(jh.ROUND_CONSTANTS):
        yield from np.packbits(bits[[*even, *odd]]).view("<u8").tolist()
        even, odd = destinations[even], destinations[odd][np.arange(128) ^ 1 << turn % 7]


AES = {"AES_TABLE": listed(aes.TABLES[0]), "AES_COPIES": 1}
FINALISERS = {
    "BLAKE_INITIAL": listed(blake.INITIAL),
    "BLAKE_PI": listed(blake.PI),
    "BLAKE_SIGMA": listed((int(order[::-1], 16) for order in blake.SIGMA), "ul"),
    "JH_CONSTANTS": listed(_sliced_jh_constants(), "ul"),
    "SKEIN_ROTATIONS": listed(bits for turn in skein.ROTATIONS for bits in turn),
}
FLOATS = {
    "FLOAT_ORDERS": listed(int(order[::-1], 4) for order in orders.SEEDS),
    "FLOAT_SEEDS": ", ".join(f"{seed}f" for seed in orders.SEEDS.values()),
}
