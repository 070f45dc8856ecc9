"""Block headers from a coinbase with a gap in it, as Stratum and getblocktemplate both give."""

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

    An extranonce2 under two bytes would last a GPU seconds, so then the time is rolled forward
    each time that it runs out.
    """

    version: int
    previous: bytes
    """As it stands in the header."""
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
        rolled = (
            MOST_ROLLED_SECONDS
            if self.may_roll_time and self.extranonce2_size < SMALL_EXTRANONCE
            else 0
        )
        return min(1 + rolled, 2**32 - self.time) << 8 * self.extranonce2_size

    def choices(self, index: int) -> tuple[bytes, int]:
        """The extranonce2 and the time of one message."""
        seconds, counter = divmod(index, 1 << 8 * self.extranonce2_size)
        return counter.to_bytes(self.extranonce2_size, "big"), self.time + seconds

    def header(self, index: int) -> Header:
        extranonce2, time = self.choices(index)
        root = sha256d(self.before + extranonce2 + self.after)
        for branch in self.branches:
            root = sha256d(root + branch)
        header = struct.pack("<I32s32sIII", self.version, self.previous, root, time, self.bits, 0)
        return Header(header, NONCE_OFFSET)
