"""The pool's jobs: blocks of a chain that does not exist, in the form that real ones have."""

import os
from dataclasses import dataclass
from typing import Self

from poolclient.algorithms.sha256d import sha256d

VERSION = 0x20000000
BITS = 0x1A00FFFF
BRANCHES = 3


@dataclass(frozen=True)
class PoolJob:
    id: str
    previous: bytes
    coinbase_start: bytes
    coinbase_end: bytes
    branches: tuple[bytes, ...]
    time: int

    @classmethod
    def invent(cls, number: int, previous: bytes, extranonce_size: int, time: int) -> Self:
        script = b"\x03" + (number % 2**23).to_bytes(3, "little") + bytes([extranonce_size])
        spends_nothing = bytes(32) + b"\xff" * 4
        start = b"\x01\0\0\0\x01" + spends_nothing + bytes([len(script) + extranonce_size]) + script
        # The coinbase's only output is an empty OP_RETURN.
        end = b"\xff" * 4 + b"\x01" + bytes(8) + b"\x01\x6a" + bytes(4)
        branches = tuple(os.urandom(32) for _ in range(BRANCHES))
        return cls(f"{number:x}", previous, start, end, branches, time)

    def notify_params(self, clean: bool) -> list[object]:
        words = (int.from_bytes(self.previous[at : at + 4], "little") for at in range(0, 32, 4))
        return [
            self.id,
            "".join(f"{word:08x}" for word in words),
            self.coinbase_start.hex(),
            self.coinbase_end.hex(),
            [branch.hex() for branch in self.branches],
            *(f"{word:08x}" for word in (VERSION, BITS, self.time)),
            clean,
        ]

    def header(self, extranonce: bytes, ntime: int, nonce: int) -> bytes:
        root = sha256d(self.coinbase_start + extranonce + self.coinbase_end)
        for branch in self.branches:
            root = sha256d(root + branch)
        tail = b"".join(word.to_bytes(4, "little") for word in (ntime, BITS, nonce))
        return VERSION.to_bytes(4, "little") + self.previous + root + tail
