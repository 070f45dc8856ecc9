"""Ethash on the host, from the cache alone (the Yellow Paper, appendix J.4)."""

import numpy as np

from poolclient.algorithms.common.compiled import compiled
from poolclient.algorithms.common.dag import HEADER_HASH_SIZE
from poolclient.algorithms.common.dag.cache import ITEM_WORDS, Words, cache_of, derive_items, fnv
from poolclient.algorithms.common.dag.epoch import Epoch, keccak
from poolclient.model.job import HashResult

ACCESSES = 64
PAGE_WORDS = 2 * ITEM_WORDS


def hashimoto(epoch: Epoch, data: bytes) -> HashResult:
    """Hash a header hash that is followed by a big-endian nonce."""
    seed = _seed_of(data)
    state, mix = np.frombuffer(bytearray(2 * seed), np.uint32), np.empty(8, np.uint32)
    _mix_pages(state, mix, cache_of(epoch), epoch.parents, epoch.pages)
    return HashResult(_final_hash(seed, mix.tobytes()), mix.tobytes())


def digest_with_mix(data: bytes, mix: bytes) -> bytes:
    """Return the hash that follows from a claimed mix, which takes no dataset and proves none."""
    return _final_hash(_seed_of(data), mix)


def _final_hash(seed: bytes, mix: bytes) -> bytes:
    return keccak(seed + mix, 256)


def _seed_of(data: bytes) -> bytes:
    header_hash, nonce = data[:HEADER_HASH_SIZE], data[HEADER_HASH_SIZE:]
    return keccak(header_hash + nonce[::-1], 512)


@compiled
def _mix_pages(state: Words, mix: Words, cache: Words, parents: int, pages: int) -> None:
    """Mix 64 pages of the dataset into the 32 words of `state`, and compress those into `mix`."""
    page = np.empty((2, ITEM_WORDS), np.uint32)
    first_word = state[0]
    for i in range(ACCESSES):
        number = fnv(i ^ first_word, state[i % PAGE_WORDS]) % pages
        derive_items(page, 2 * number, cache, parents)
        for word in range(PAGE_WORDS):
            state[word] = fnv(state[word], page[word // ITEM_WORDS, word % ITEM_WORDS])
    for k in range(8):
        mix[k] = fnv(fnv(fnv(state[4 * k], state[4 * k + 1]), state[4 * k + 2]), state[4 * k + 3])
