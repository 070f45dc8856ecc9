"""The pool's jobs: blocks of a chain that does not exist, in the form that real ones have."""

import itertools
import os
import time
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Self

from poolclient.algorithms import family_of, for_input
from poolclient.algorithms.scrypt_chacha import TYPICAL_TIME
from poolclient.algorithms.sha256d import sha256d
from poolclient.model.algorithm import Algorithm

VERSION = 0x20000000
BITS = 0x1A00FFFF
BRANCHES = 3
EXTRANONCE1_SIZE = 4


def difficulty_for(algorithm: Algorithm, hashes_per_share: float) -> Decimal:
    return Decimal(f"{hashes_per_share * family_of(algorithm).difficulty_one / 2**256:.2g}")


def target_for(algorithm: Algorithm, difficulty: Decimal) -> int:
    return min(family_of(algorithm).difficulty_one // Fraction(difficulty), 2**256 - 1)


@dataclass(frozen=True)
class PoolJob:
    number: int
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
        return cls(number, previous, start, end, branches, time)

    @property
    def id(self) -> str:
        return f"{self.number:x}"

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

    def merkle_root(self, extranonce: bytes) -> bytes:
        root = sha256d(self.coinbase_start + extranonce + self.coinbase_end)
        for branch in self.branches:
            root = sha256d(root + branch)
        return root

    def header(self, extranonce: bytes, ntime: int, nonce: int, version: int = VERSION) -> bytes:
        tail = b"".join(word.to_bytes(4, "little") for word in (ntime, BITS, nonce))
        return version.to_bytes(4, "little") + self.previous + self.merkle_root(extranonce) + tail


class Chain:
    """Invents jobs, whose timestamps count on from `start_time`.

    The timestamp matters for scrypt-chacha, whose N-factor can depend on it.
    """

    def __init__(self, algorithm: Algorithm, extranonce_size: int, start_time: int | None) -> None:
        self._extranonce_size, self._numbers = extranonce_size, itertools.count(1)
        start_time = start_time or (int(time.time()) if algorithm.is_settled else TYPICAL_TIME)
        self.clock_offset = start_time - time.monotonic()
        header = PoolJob.invent(0, bytes(32), 0, start_time).header(b"", start_time, 0)
        family_of(algorithm).require_host_memory(for_input(algorithm, header))

    def time(self) -> int:
        return int(self.clock_offset + time.monotonic())

    def job(self, previous: bytes | None = None) -> PoolJob:
        """Invent a job that builds on the given block, or else on a new one."""
        previous = previous or os.urandom(32)
        return PoolJob.invent(next(self._numbers), previous, self._extranonce_size, self.time())
