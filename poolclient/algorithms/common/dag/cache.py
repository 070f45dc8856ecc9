"""Makes an epoch's cache on the host, and derives items of the dataset from it.

The names follow the Ethash specification, in appendix J of Ethereum's Yellow Paper.
"""

import logging
import threading
from collections import deque
from weakref import WeakValueDictionary

import numpy as np
from numba import njit, uint32
from numpy.typing import NDArray

from poolclient.algorithms.common.compiled import compiled
from poolclient.algorithms.common.dag.epoch import ITEM_SIZE, Epoch, keccak
from poolclient.algorithms.common.dag.keccak import keccak512
from poolclient.model.text import format_size

log = logging.getLogger(__name__)

Words = NDArray[np.uint32]

ITEM_WORDS = 16
CACHE_ROUNDS = 3
FNV_PRIME = 0x01000193

_caches = WeakValueDictionary[Epoch, Words]()
"""A cache lasts for as long as a device's self-test refers to it, or it is among the newest."""
_newest = deque[Words](maxlen=2)
_making = threading.Lock()


def cache_of(epoch: Epoch) -> Words:
    """Return an epoch's cache as rows of 16 words. Making it takes seconds."""
    if (cache := _caches.get(epoch)) is None:
        with _making:
            if (cache := _caches.get(epoch)) is None:
                cache = _caches[epoch] = _make_cache(epoch)
                _newest.append(cache)
    return cache


def items_of(epoch: Epoch, first: int, count: int) -> Words:
    """Return consecutive items of an epoch's dataset, as rows of 16 words."""
    items = np.empty((count, ITEM_WORDS), np.uint32)
    _derive_items(items, first, cache_of(epoch), epoch.parents)
    return items


def _make_cache(epoch: Epoch) -> Words:
    # A row that lies within one of the processor's cache lines is read in half the time.
    words = np.empty((epoch.cache_rows + 1) * ITEM_WORDS, np.uint32)
    skipped = -words.ctypes.data % ITEM_SIZE // words.itemsize
    cache = words[skipped : skipped - ITEM_WORDS].reshape(-1, ITEM_WORDS)
    cache[0] = np.frombuffer(keccak(epoch.seed, 512), np.uint32)
    _fill_cache(cache.view(np.uint64))
    log.info("made the cache of epoch %d (%s)", epoch.number, format_size(cache.nbytes))
    return cache


@compiled
def _fill_cache(cache: NDArray[np.uint64]) -> None:
    """Compute every row of the cache from the first."""
    rows = len(cache)
    for i in range(1, rows):
        for word in range(8):
            cache[i, word] = cache[i - 1, word]
        keccak512(cache[i])
    for _ in range(CACHE_ROUNDS):
        for i in range(rows):
            other = uint32(cache[i, 0]) % uint32(rows)
            for word in range(8):
                cache[i, word] = cache[i - 1, word] ^ cache[other, word]
            keccak512(cache[i])


@njit()
def fnv(a: int, b: int) -> int:
    return (a * FNV_PRIME ^ b) & 0xFFFFFFFF


@njit()
def derive_items(items: Words, first: int, cache: Words, parents: int) -> None:
    """Fill `items` with the dataset's items from number `first` on.

    The items advance side by side, so that their waits for memory overlap.
    """
    rows, wide = len(cache), items.view(np.uint64)
    for k in range(len(items)):
        for word in range(ITEM_WORDS):
            items[k, word] = cache[(first + k) % rows, word]
        items[k, 0] ^= first + k
        keccak512(wide[k])
    chosen = np.empty(len(items), np.uint32)
    for j in range(parents):
        for k in range(len(items)):
            chosen[k] = uint32(fnv(first + k ^ j, items[k, j % ITEM_WORDS])) % uint32(rows)
        for word in range(ITEM_WORDS):
            for k in range(len(items)):
                items[k, word] = fnv(items[k, word], cache[chosen[k], word])
    for k in range(len(items)):
        keccak512(wide[k])


@compiled
def _derive_items(items: Words, first: int, cache: Words, parents: int) -> None:
    derive_items(items, first, cache, parents)
