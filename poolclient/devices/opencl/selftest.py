"""A device must find what the host knows to be there before it may mine."""

import hashlib

from poolclient.algorithms import family_of, reference_hash
from poolclient.algorithms.family import NONCE_OFFSET
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import FatalError
from poolclient.core.goal import Target
from poolclient.core.job import Message, Work
from poolclient.devices.opencl.search import Search

NONCES = range(0x7FFFFFE0, 0x80000023)
HITS = 8


def search_through(search: Search, work: Work) -> list[int]:
    """All the nonces that a search reports, in order, waiting for each launch in turn."""
    nonces: list[int] = []
    for launch in search.launches(work):
        launch.last.wait()
        hits, _ = search.retire(launch)
        nonces += [hit.nonce for hit in hits]
    return sorted(nonces)


def self_test(search: Search, algorithm: Algorithm) -> None:
    cheap = family_of(algorithm).cheap_variant(algorithm)
    message = Message(hashlib.shake_128(b"self-test").digest(NONCE_OFFSET) + bytes(4), NONCE_OFFSET)
    digests = {nonce: reference_hash(cheap, message.with_nonce(nonce)) for nonce in NONCES}
    goal = Target(sorted(int.from_bytes(digest, "little") for digest in digests.values())[HITS - 1])
    expected = [nonce for nonce, digest in digests.items() if goal.screens_in(digest)]
    found = search_through(search, Work(0, cheap, message, NONCES, goal))
    if found != expected:
        raise FatalError(
            f"it failed its {algorithm} self-test: of {len(expected)} known hits it found "
            f"{len(set(found) & set(expected))}, among {len(found)} reported"
        )
