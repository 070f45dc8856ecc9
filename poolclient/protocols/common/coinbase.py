"""Builds block headers from a coinbase split at its extranonce, for Stratum and solo mining."""

import struct
from dataclasses import dataclass

from poolclient.algorithms.family import NONCE_OFFSET
from poolclient.algorithms.sha256d import sha256d
from poolclient.model.job import Header

SMALL_EXTRANONCE = 2
MOST_ROLLED_SECONDS = 600


@dataclass(frozen=True)
class CoinbaseTemplate:
    """Makes fresh headers by counting in extranonce2.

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

    @property
    def count(self) -> int:
        rolls_time = self.may_roll_time and self.extranonce2_size < SMALL_EXTRANONCE
        rolled_seconds = MOST_ROLLED_SECONDS if rolls_time else 0
        timestamps = min(1 + rolled_seconds, 2**32 - self.time)
        return timestamps << 8 * self.extranonce2_size

    def choices(self, index: int) -> tuple[bytes, int]:
        """Return the extranonce2 and the timestamp of header number `index`."""
        seconds, counter = divmod(index, 1 << 8 * self.extranonce2_size)
        return counter.to_bytes(self.extranonce2_size, "big"), self.time + seconds

    def header(self, index: int) -> Header:
        extranonce2, time = self.choices(index)
        root = sha256d(self.before + extranonce2 + self.after)
        for branch in self.branches:
            root = sha256d(root + branch)
        header = struct.pack("<I32s32sIII", self.version, self.previous, root, time, self.bits, 0)
        return Header(header, NONCE_OFFSET)
