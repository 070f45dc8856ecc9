"""A device must find what the host knows to be there before it may mine."""

from poolclient.algorithms import family_of, reference_hash
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import FatalError
from poolclient.core.job import Work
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
    family = family_of(algorithm)
    cheap, message = family.cheap_variant(algorithm), family.sample_message(b"self-test")
    goal = family.sample_goal(len(NONCES) / HITS)
    expected = [n for n in NONCES if goal.screens_in(reference_hash(cheap, message.with_nonce(n)))]
    found = search_through(search, Work(0, cheap, message, NONCES, goal))
    if found != expected:
        raise FatalError(
            f"it failed its {algorithm} self-test: of {len(expected)} known hits it found "
            f"{len(set(found) & set(expected))}, among {len(found)} reported"
        )
