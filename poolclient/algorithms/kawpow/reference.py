"""KawPow and its kin on the host, from the cache alone (EIP-1057, with each chain's constants)."""

import functools
import struct
from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from poolclient.algorithms.common.compiled import compiled
from poolclient.algorithms.common.dag.cache import (
    ITEM_WORDS,
    Words,
    cache_of,
    derive_items,
    items_of,
)
from poolclient.algorithms.common.dag.epoch import Epoch
from poolclient.algorithms.common.keccak import permute
from poolclient.algorithms.kawpow import program
from poolclient.algorithms.kawpow.program import (
    ENTRY_WORDS,
    FNV_BASIS,
    LANES,
    MATH,
    TABLE,
    TABLE_WORDS,
    WORD,
)
from poolclient.algorithms.kawpow.variants import Variant
from poolclient.model.job import HashResult

Numbers = NDArray[np.int64]
"""Words are held in 64 bits and masked, which keeps numba from mixing signed and unsigned types."""

ENTRY_ITEMS = 4

draw, fnv1a = njit()(program.draw), njit()(program.fnv1a)


def progpow(variant: Variant, epoch: Epoch, period: int, data: bytes) -> HashResult:
    """Hash a header hash that is followed by a big-endian nonce."""
    seed, before_mix = _first_hash(variant, data)
    registers, mix = np.empty((LANES, variant.registers), np.int64), np.empty(8, np.uint32)
    steps = np.array(program.program_of(variant, period))
    dataset = cache_of(epoch), epoch.parents, epoch.pages // 2
    _mix(mix, registers, seed[0], seed[1], steps, variant.rounds, _table_of(epoch), *dataset)
    return HashResult(_final_hash(variant, before_mix, mix.tobytes()), mix.tobytes())


def digest_with_mix(variant: Variant, data: bytes, mix: bytes) -> bytes:
    """Return the hash that follows from a claimed mix, which takes no dataset and proves none."""
    return _final_hash(variant, _first_hash(variant, data)[1], mix)


def _first_hash(variant: Variant, data: bytes) -> tuple[Sequence[int], Sequence[int]]:
    """Return the seed, and the words that come before the mix in the final hash."""
    header_hash = struct.unpack_from("<8I", data)
    high, low = struct.unpack_from(">2I", data, 32)
    seed = _keccak_f800(*header_hash, low, high, *variant.first_padding)
    before_mix = seed
    if variant.has_short_seed:
        seed = struct.unpack("<2I", struct.pack(">2I", seed[1], seed[0]))
        before_mix = (*header_hash, *seed)
    return seed, before_mix


def _final_hash(variant: Variant, before_mix: Sequence[int], mix: bytes) -> bytes:
    digest = _keccak_f800(*before_mix, *struct.unpack("<8I", mix), *variant.last_padding)
    return struct.pack("<8I", *digest)


def _keccak_f800(*state: int) -> Sequence[int]:
    return permute(list(state), 32)[:8]


@functools.lru_cache(8)
def _table_of(epoch: Epoch) -> Words:
    """Return the start of the dataset, which the program's table steps read."""
    return items_of(epoch, 0, TABLE_WORDS // ITEM_WORDS).ravel()


@njit()
def _rotl(x: int, bits: int) -> int:
    return (x << (bits & 31) | x >> (-bits & 31)) & WORD


@njit()
def _leading_zeros(x: int) -> int:
    count = 32
    while x:
        x, count = x >> 1, count - 1
    return count


@njit()
def _ones(x: int) -> int:
    count = 0
    while x:
        x, count = x & x - 1, count + 1
    return count


@njit()
def _math(operation: int, a: int, b: int) -> int:
    results = (
        a + b,
        a * b,
        a * b >> 32,
        min(a, b),
        _rotl(a, b),
        _rotl(a, -b),
        a & b,
        a | b,
        a ^ b,
        _leading_zeros(a) + _leading_zeros(b),
        _ones(a) + _ones(b),
    )
    return results[operation] & WORD


@njit()
def _merge(merge: int, a: int, b: int, rotation: int) -> int:
    results = a * 33 + b, (a ^ b) * 33, _rotl(a, rotation) ^ b, _rotl(a, -rotation) ^ b
    return results[merge] & WORD


@njit()
def _fill_registers(x: Numbers, seed_low: int, seed_high: int) -> None:
    z = fnv1a(FNV_BASIS, seed_low)
    w = fnv1a(z, seed_high)
    for lane in range(LANES):
        j = fnv1a(w, lane)
        state = z, w, j, fnv1a(j, lane)
        for register in range(x.shape[1]):
            state, x[lane, register] = draw(state)


@njit()
def _run_program(x: Numbers, steps: Numbers, round_: int, table: Words, entry: Words) -> None:
    for i in range(len(steps)):
        kind, destination, a, b, operation, merge, rotation = steps[i]
        for lane in range(LANES):
            if kind == TABLE:
                value = table[x[lane, a] % TABLE_WORDS]
            elif kind == MATH:
                value = _math(operation, x[lane, a], x[lane, b])
            else:
                word = (lane ^ round_) % LANES * ENTRY_WORDS + a
                value = entry[word // ITEM_WORDS, word % ITEM_WORDS]
            x[lane, destination] = _merge(merge, x[lane, destination], value, rotation)


@compiled
def _mix(
    mix: Words,
    x: Numbers,
    seed_low: int,
    seed_high: int,
    steps: Numbers,
    rounds: int,
    table: Words,
    cache: Words,
    parents: int,
    entries: int,
) -> None:
    """Run the rounds on the registers `x` of all the lanes, and fold the result into `mix`."""
    _fill_registers(x, seed_low, seed_high)
    entry = np.empty((ENTRY_ITEMS, ITEM_WORDS), np.uint32)
    for round_ in range(rounds):
        derive_items(entry, x[round_ % LANES, 0] % entries * ENTRY_ITEMS, cache, parents)
        _run_program(x, steps, round_, table, entry)
    for word in range(8):
        mix[word] = FNV_BASIS
    for lane in range(LANES):
        folded = FNV_BASIS
        for register in range(x.shape[1]):
            folded = fnv1a(folded, x[lane, register])
        mix[lane % 8] = fnv1a(mix[lane % 8], folded)
