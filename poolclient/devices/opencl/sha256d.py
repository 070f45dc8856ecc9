"""The sha256d search. A hash is quick, so effort is counted in hashes and a launch is whole."""

from collections.abc import Iterator
from functools import cached_property

import pyopencl as cl

from poolclient.algorithms.family import NONCE_OFFSET
from poolclient.core.algorithm import Algorithm
from poolclient.core.job import Work
from poolclient.devices.opencl import sha256
from poolclient.devices.opencl.hardware import Hardware
from poolclient.devices.opencl.search import (
    LAUNCH_SECONDS,
    LEASE_SECONDS,
    Launch,
    Search,
    ceil_div,
    limits_of,
    words,
)

GPU_GROUP = 256
ROUNDS = 32


class Sha256dSearch(Search):
    def __init__(self, context: cl.Context, hardware: Hardware, algorithm: Algorithm) -> None:
        self._group = GPU_GROUP if hardware.is_gpu else 1
        self._per_group = self._group * hardware.lanes * ROUNDS
        self._wave = self._per_group * hardware.compute_units
        super().__init__(context, hardware, first_effort=4 * self._wave)
        self._search = self._kernel("search", ROUNDS=ROUNDS)

    def _kernel(self, name: str, **defines: int) -> cl.Kernel:
        shape = {"GROUP": self._group, "LANES": self.hardware.lanes}
        return cl.Kernel(self.build("sha256d.cl", {**shape, **defines, **sha256.DEFINES}), name)

    @cached_property
    def _digest(self) -> cl.Kernel:
        return self._kernel("digest", WHOLE_DIGEST=1)

    @property
    def layout(self) -> str:
        return f"groups of {self._group * self.hardware.lanes} hashes"

    @property
    def lease_size(self) -> int:
        return self._launch_size * round(LEASE_SECONDS / LAUNCH_SECONDS)

    @property
    def _launch_size(self) -> int:
        return self._wave * max(1, round(min(self.effort, 2**31) / self._wave))

    def launches(self, work: Work) -> Iterator[Launch]:
        header, limits = sha256.header_arguments(work.message.data), limits_of(work)
        left = work.nonces
        while left:
            count = min(self._launch_size, len(left))
            groups = ceil_div(count, self._per_group)
            self.clear_hits()
            span = words(left.start), words(count)
            first = self.enqueue(
                self._search, groups, self._group, *header, *span, limits, self.hits_buffer
            )
            last, hit_lists = self.fetch_hits()
            yield Launch(first, last, count if count == self._launch_size else 0, count, hit_lists)
            left = left[count:]

    def digest(self, data: bytes) -> bytes:
        nonce = words(int.from_bytes(data[NONCE_OFFSET:], "little"))
        header = sha256.header_arguments(data)
        self.enqueue(self._digest, 1, self._group, *header, nonce, self.digest_buffer)
        return self.fetch_digest()
