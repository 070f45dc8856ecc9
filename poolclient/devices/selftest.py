"""The self-test: before it may mine, a device must find the same hits as the reference hash.

The host computes the expected hits while the device builds its kernels. That also warms up the
reference hash before the first share needs it.
"""

import asyncio

from poolclient.algorithms import family_of, reference_hash
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import FatalError
from poolclient.model.job import Work

NONCES = range(0x7FFFFFE0, 0x80000023)
HITS = 8


def self_test_work(algorithm: Algorithm) -> Work:
    family = family_of(algorithm)
    cheap, header = family.cheap_variant(algorithm), family.sample_header(b"self-test")
    return Work(0, cheap, header, NONCES, family.sample_target(len(NONCES) / HITS))


def answer(work: Work) -> list[int]:
    """Return the nonces that a correct device reports for this work, by the reference hash."""
    digests = (reference_hash(work.algorithm, work.header.with_nonce(n)) for n in work.nonces)
    return [
        n for n, digest in zip(work.nonces, digests, strict=True) if work.target.screens_in(digest)
    ]


class SelfTest:
    def __init__(self, algorithm: Algorithm) -> None:
        self.algorithm = algorithm
        self._expected = asyncio.get_running_loop().run_in_executor(
            None, answer, self_test_work(algorithm)
        )

    async def mark(self, found: list[int]) -> None:
        """Raise FatalError unless the device found exactly the expected nonces."""
        if found != (expected := await self._expected):
            raise FatalError(
                f"it failed its {self.algorithm} self-test: of {len(expected)} known hits it found "
                f"{len(set(found) & set(expected))}, among {len(found)} reported"
            )
