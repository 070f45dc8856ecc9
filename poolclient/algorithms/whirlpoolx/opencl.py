"""The WhirlpoolX search. The host hashes a header's first block and runs the key schedule."""

import struct
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyopencl as cl

from poolclient.algorithms.family import HEADER_SIZE, NONCE_OFFSET
from poolclient.algorithms.whirlpoolx import DIFFUSION, ROUNDS, SBOX, multiply
from poolclient.model.job import Work
from poolclient.opencl.search import Argument, Words, words
from poolclient.opencl.sweep import SweepSearch

Rows = list[int]

TABLE = [sum(multiply(s, factor) << 8 * j for j, factor in enumerate(DIFFUSION)) for s in SBOX]
_ROTATED = [[(t << 8 * j | t >> 64 - 8 * j) % 2**64 for t in TABLE] for j in range(8)]
_CONSTANTS = struct.unpack_from(f"<{ROUNDS}Q", SBOX)


def _round(state: Rows, key: Rows) -> Rows:
    out = list(key)
    for i, row in enumerate(state):
        for j, byte in enumerate(row.to_bytes(8, "little")):
            out[(i + j) % 8] ^= _ROTATED[j][byte]
    return out


def _round_keys(chain: Rows, block: bytes) -> list[Rows]:
    """Return the block XORed with the first round key, followed by the other ten round keys."""
    keys = [chain]
    for constant in _CONSTANTS:
        keys.append(_round(keys[-1], [constant, 0, 0, 0, 0, 0, 0, 0]))
    return [[a ^ b for a, b in zip(chain, struct.unpack("<8Q", block), strict=True)], *keys[1:]]


def key_words(header: bytes) -> Words:
    """Return the round keys of a header's second block.

    The first key has the block XORed into it, with a nonce of 0.
    """
    start, *keys = _round_keys([0] * 8, header[:64])
    state = start
    for key in keys:
        state = _round(state, key)
    chain = [a ^ b for a, b in zip(state, start, strict=True)]
    block = header[64:NONCE_OFFSET] + bytes(4) + b"\x80" + (8 * HEADER_SIZE).to_bytes(47)
    return np.array(_round_keys(chain, block), np.uint64).ravel().view(np.uint32)


class WhirlpoolXSearch(SweepSearch):
    kernel_file = "whirlpoolx.cl"
    vectors = False
    digest_kernel = "search"

    @cached_property
    def _table(self) -> cl.Buffer:
        return self.upload(np.array(TABLE, np.uint64).view(np.uint32))

    def arguments(self, work: Work) -> Sequence[Argument]:
        return self.digest_buffer, self._table, *self._keys(work.header.data)

    def digest_arguments(self, data: bytes) -> Sequence[Argument]:
        span = words(int.from_bytes(data[NONCE_OFFSET:], "little")), words(1), words(0, 0)
        return *span, self.hits_buffer, self.digest_buffer, self._table, *self._keys(data)

    def _keys(self, header: bytes) -> Sequence[Argument]:
        """Return the round keys as the kernel takes them: in a buffer, or two to an argument."""
        keys, macros = key_words(header), self.hardware.macros
        if "GPU" in macros and "NVIDIA" not in macros:
            # A buffer that is filled as it is created does not wait for the launches in flight.
            flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
            return [cl.Buffer(self.context, flags, hostbuf=keys)]
        return [keys[at : at + 32] for at in range(0, len(keys), 32)]


SEARCH = WhirlpoolXSearch
