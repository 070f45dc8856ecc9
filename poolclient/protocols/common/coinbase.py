"""Builds block headers from a coinbase split at its extranonce, for Stratum and solo mining."""

import struct
from dataclasses import dataclass, field

from poolclient.algorithms.family import NONCE_OFFSET
from poolclient.algorithms.sha256d import sha256d
from poolclient.model.job import Header
from poolclient.protocols.common.version_rolling import count_versions, rolled_version

SMALL_EXTRANONCE = 2
MOST_ROLLED_SECONDS = 600


def block_header(version: int, previous: bytes, root: bytes, time: int, bits: int) -> Header:
    return Header(struct.pack("<I32s32sIII", version, previous, root, time, bits, 0), NONCE_OFFSET)


@dataclass(frozen=True)
class CoinbaseTemplate:
    """Makes fresh headers by counting in any version bits that may be rolled, then in extranonce2.

    A GPU would exhaust an extranonce2 of under two bytes in seconds. With one so small, the
    header's time is rolled forward by a second whenever extranonce2 runs out.
    """

    version: int
    previous: bytes
    """The previous block's hash, in the header's byte order."""
    before: bytes
    """The coinbase up to extranonce2, extranonce1 included."""
    extranonce2_size: int
    after: bytes
    branches: tuple[bytes, ...]
    time: int
    bits: int
    may_roll_time: bool = True
    version_mask: int = field(default=0, kw_only=True)
    first_roll: int = field(default=0, kw_only=True)
    """The first value of the rolled version bits. They wrap around, so every value is used."""

    @property
    def count(self) -> int:
        rolls_time = self.may_roll_time and self.extranonce2_size < SMALL_EXTRANONCE
        rolled_seconds = MOST_ROLLED_SECONDS if rolls_time else 0
        timestamps = min(1 + rolled_seconds, 2**32 - self.time)
        versions = count_versions(self.version, self.version_mask)
        return versions * timestamps << 8 * self.extranonce2_size

    def version_at(self, index: int) -> int:
        return rolled_version(self.version, self.version_mask, self.first_roll + index)

    def choices(self, index: int) -> tuple[bytes, int]:
        """Return the extranonce2 and the timestamp of header number `index`."""
        index //= count_versions(self.version, self.version_mask)
        seconds, counter = divmod(index, 1 << 8 * self.extranonce2_size)
        return counter.to_bytes(self.extranonce2_size, "big"), self.time + seconds

    def header(self, index: int) -> Header:
        extranonce2, time = self.choices(index)
        root = sha256d(self.before + extranonce2 + self.after)
        for branch in self.branches:
            root = sha256d(root + branch)
        return block_header(self.version_at(index), self.previous, root, time, self.bits)
