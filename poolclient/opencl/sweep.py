"""The search for hashes that are so quick that every launch finishes all the hashes it starts.

Its intensity is counted in hashes per launch.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import pyopencl as cl

from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Work
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.parameters import TuningParameter, read_parameters
from poolclient.opencl.search import (
    LEASE_SECONDS,
    Argument,
    Intensity,
    Launch,
    Search,
    ceil_div,
    screens_of,
    words,
)

GPU_GROUP = 256
ROUNDS = TuningParameter(32, range(1, 1025), (8, 128, 512))
"""The number of nonces that a work-item tries in each lane. More rounds spread the cost of the
setup that all nonces share."""
VECTOR_WIDTHS = (1, 2, 4, 8, 16)


class Sweep(Search):
    """Launches one kernel over ever more nonces. A subclass builds that kernel."""

    kernel: cl.Kernel

    def __init__(self, context: cl.Context, hardware: Hardware) -> None:
        self._parameters = read_parameters(hardware.tuning, **self.parameters_for(hardware))
        self.group, self._lanes, self._rounds = (
            self._parameters.get(key, (1,))[0] for key in ("group", "lanes", "rounds")
        )
        self._per_group = self.group * self._lanes * self._rounds
        self._wave = self._per_group * hardware.multiprocessors
        """The number of hashes that gives each multiprocessor one work-group."""
        super().__init__(context, hardware)
        self.intensity = Intensity(self._wave)

    @abstractmethod
    def parameters_for(self, hardware: Hardware) -> dict[str, TuningParameter]: ...

    @abstractmethod
    def arguments(self, work: Work) -> Sequence[Argument]:
        """Return the arguments of the kernel `search` that come after its hit lists."""

    @property
    def parameters(self) -> dict[str, tuple[int, ...]]:
        return self._parameters

    @property
    def layout(self) -> str:
        return f"{self.group * self._lanes} to a work-group"

    @property
    def lease_size(self) -> int:
        return self._launch_size * round(LEASE_SECONDS / self.hardware.launch_seconds)

    def launches(self, work: Work) -> Iterator[Launch]:
        arguments = screens_of(work), self.hits_buffer, *self.arguments(work)
        left, nonce_base = work.nonces, work.nonces.start >> 32 << 32
        while left:
            count = min(self._launch_size, len(left))
            groups = ceil_div(count, self._per_group)
            span = words(left.start - nonce_base), words(count)
            self.clear_hits()
            first = self.enqueue(self.kernel, groups, self.group, *span, *arguments)
            last, hit_lists = self.fetch_hits()
            work_units = count if count == self._launch_size else 0
            yield Launch(
                first, last, self.intensity, work_units, count, hit_lists, nonce_base=nonce_base
            )
            left = left[count:]

    @property
    def _launch_size(self) -> int:
        return self._wave * max(1, round(min(self.intensity.per_launch, 2**31) / self._wave))


class SweepSearch(Sweep):
    """A sweep whose one kernel file holds both the search and a kernel for a single digest."""

    kernel_file: str
    defines: Mapping[str, object] = {}
    vectors = True
    """Whether the kernel can put a hash in each of a CPU's vector lanes."""
    digest_kernel = "digest"

    def __init__(self, context: cl.Context, hardware: Hardware, algorithm: Algorithm) -> None:
        super().__init__(context, hardware)
        self.kernel = self._kernel("search")

    @abstractmethod
    def digest_arguments(self, data: bytes) -> Sequence[Argument]:
        """Return all the arguments with which the digest kernel hashes `data`."""

    def parameters_for(self, hardware: Hardware) -> dict[str, TuningParameter]:
        if hardware.is_gpu:
            sizes = range(1, hardware.largest_group + 1)
            group = TuningParameter(min(GPU_GROUP, sizes[-1]), sizes, (64, 128, 512, 1024))
            return {"group": group, "rounds": ROUNDS}
        if not self.vectors:
            return {"rounds": ROUNDS}
        lanes = TuningParameter(hardware.lanes, VECTOR_WIDTHS, VECTOR_WIDTHS[2:])
        return {"lanes": lanes, "rounds": ROUNDS}

    def digest(self, data: bytes) -> bytes:
        # This variable keeps any temporary buffers alive until the kernel has run.
        arguments = self.digest_arguments(data)
        self.enqueue(self._digest, 1, self.group, *arguments)
        return self.fetch_digest()

    @cached_property
    def _digest(self) -> cl.Kernel:
        return self._kernel(self.digest_kernel, WHOLE_DIGEST=1)

    def _kernel(self, name: str, **defines: int) -> cl.Kernel:
        shape = {"GROUP": self.group, "LANES": self._lanes, "ROUNDS": self._rounds}
        return cl.Kernel(self.build(self.kernel_file, {**shape, **defines, **self.defines}), name)
