"""Counts in the bits of a header's version that a pool lets the miner change."""

BIP320_MASK = 0x1FFFE000
"""Every pool that allows version rolling at all allows these sixteen bits."""


def count_versions(version: int, mask: int) -> int:
    return 1 << (mask & ~version).bit_count()


def rolled_version(version: int, mask: int, counter: int) -> int:
    """Spread the low bits of a counter over the mask's bits, lowest first.

    A bit that the job has set is left alone, because pools disagree on what clearing it means.
    """
    free = mask & ~version
    while free and counter:
        lowest = free & -free
        if counter & 1:
            version |= lowest
        free, counter = free ^ lowest, counter >> 1
    return version
