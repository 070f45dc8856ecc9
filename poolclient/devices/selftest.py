"""The self-test: before it may mine, a device must find the same hits as the reference hash.

The host computes the expected hits while the device builds its kernels. That also warms up the
reference hash before the first share needs it.
"""

import asyncio
import functools
from collections.abc import Mapping

from poolclient.algorithms import family_of, reference_hash
from poolclient.model.algorithm import Algorithm, DatasetSource
from poolclient.model.errors import FatalError
from poolclient.model.job import Work
from poolclient.system.threads import shared_thread

NONCES = range(0x7FFFFFE0, 0x80000023)
UPPER_HALF = 0xFEDCBA98 << 32
"""This is added to the nonces of an algorithm whose nonces have 64 bits."""
HITS = 8


class SelfTestError(FatalError):
    """A device found other hits than the reference hash did."""


def self_test_work(algorithm: Algorithm) -> Work:
    family = family_of(algorithm)
    cheap, header = family.cheap_variant(algorithm), family.sample_header(b"self-test")
    base = UPPER_HALF if header.nonce_size == 8 else 0
    nonces = range(base + NONCES.start, base + NONCES.stop)
    return Work(0, cheap, header, nonces, family.sample_target(len(NONCES) / HITS))


@functools.lru_cache(16)
def answer(work: Work) -> list[int]:
    """Return the nonces that a correct device reports for this work, by the reference hash."""
    digests = (reference_hash(work.algorithm, work.header.with_nonce(n)) for n in work.nonces)
    return [
        n for n, digest in zip(work.nonces, digests, strict=True) if work.target.screens_in(digest)
    ]


class SelfTest:
    """The host's side of preparing one algorithm, which begins in a thread at once."""

    def __init__(self, algorithm: Algorithm) -> None:
        self.algorithm, self._family = algorithm, family_of(algorithm)
        # Self-tests share a thread, so a rig computes each answer once, and no share waits for one.
        host = shared_thread("self-test")
        self._source = host.submit(self._family.dataset_source, algorithm)
        self._expected = host.submit(answer, self_test_work(algorithm))

    async def dataset_source(self) -> DatasetSource:
        return await asyncio.wrap_future(self._source)

    def cancel(self) -> None:
        """Skip whatever the thread has not yet begun."""
        self._source.cancel()
        self._expected.cancel()

    async def check_dataset(self, samples: Mapping[int, bytes]) -> None:
        """Raise FatalError unless these items of the device's dataset equal the host's."""
        if not samples:
            return
        if wrong := await asyncio.to_thread(self._family.wrong_samples, self.algorithm, samples):
            raise FatalError(
                f"its dataset for {self.algorithm.label} is wrong in {len(wrong)} of "
                f"{len(samples)} sampled items; is its memory overclocked?"
            )

    async def mark(self, found: list[int]) -> None:
        """Raise SelfTestError unless the device found exactly the expected nonces."""
        if found != (expected := await asyncio.wrap_future(self._expected)):
            raise SelfTestError(
                f"it failed its {self.algorithm} self-test: of {len(expected)} known hits it found "
                f"{len(set(found) & set(expected))}, among {len(found)} reported"
            )


class UpcomingTests:
    """Begins the self-tests of the next period and the next epoch early, so that no device waits.

    The test of the next epoch makes that epoch's cache, and keeps it in memory.
    """

    def __init__(self) -> None:
        self._tests: list[SelfTest] = []
        self._present: SelfTest | None = None
        """This reference keeps the cache of the present epoch in memory, for checking shares."""

    def test_for(self, algorithm: Algorithm) -> SelfTest:
        """Return the test that was begun early for an algorithm, or else begin one now."""
        if (test := self._begun_for(algorithm)) is None:
            self._keep([])
            test = SelfTest(algorithm)
        self._present = test
        return test

    def keep_cache_for(self, algorithm: Algorithm) -> None:
        """Make the cache of a new epoch, so that a device with no process resumes quickly."""
        if self._present is None or self._present.algorithm.dataset_key != algorithm.dataset_key:
            self.test_for(algorithm)

    def look_past(self, algorithm: Algorithm) -> None:
        self._keep([self._begun_for(each) or SelfTest(each) for each in algorithm.upcoming])

    def _begun_for(self, algorithm: Algorithm) -> SelfTest | None:
        same = (test for test in self._tests if not algorithm.needs_preparing_after(test.algorithm))
        return next(same, None)

    def _keep(self, tests: list[SelfTest]) -> None:
        for test in self._tests:
            if test not in tests:
                test.cancel()
        self._tests = tests
