"""Holds a dataset of several GiB on a device, in as many buffers as the device's limit demands."""

import time
from collections.abc import Iterator

import numpy as np
import pyopencl as cl

from poolclient.model.errors import MemoryInUseError, UsageError
from poolclient.model.text import format_size
from poolclient.opencl.buffers import allocate
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.parameters import TuningParameter
from poolclient.opencl.search import COMPLETE, Argument, Intensity, Stream, Words, ceil_div, words
from poolclient.opencl.timer import LaunchTimer, now
from poolclient.system.video_memory import WHY_REFUSED

MIB = 2**20
VECTOR_SIZE = 16
ALIGNMENT = 256
"""Buffers are cut at multiples of this size, so that no read of a team spans two of them."""
MOST_PARTS = 96
"""Each buffer is a kernel's argument, and OpenCL promises only 1,024 bytes for all of those."""
FILL_GROUP = 128
FILL_SECONDS = 0.04
"""Each launch that fills a dataset takes about this long, so that a display stays responsive."""
POLL_SECONDS = 0.0005
SAMPLES = 1024
"""The host checks about this many units of a new dataset."""


def modulus(divisor: int) -> Words:
    """Return a divisor in the form that `remainder_of` takes, in `kernels/lib/dataset.cl`."""
    return words(2**32 - divisor, 2**32 // divisor)


def buffer_parameter(hardware: Hardware) -> TuningParameter:
    """Describe the tuning parameter `buffer`, which is the size of the largest buffer in MiB."""
    largest = ceil_div(hardware.largest_buffer, MIB)
    return TuningParameter(largest, range(1, max(largest, 2**20) + 1), ())


class Dataset:
    def __init__(self, hardware: Hardware, size: int, beside: int = 0) -> None:
        """Plan the buffers for `size` bytes. The search needs `beside` more in other buffers.

        Raises UsageError if the device is too small.
        """
        self.size, self._needed = size, size + beside
        available = max(hardware.memory, hardware.dataset_memory)
        if self._needed > available:
            raise UsageError(
                f"it needs {format_size(self._needed)} of device memory, "
                f"and {format_size(available)} can be had"
            )
        asked = hardware.tuning.get("buffer", 2**20) * MIB
        self._part_size = min(asked, hardware.largest_buffer) // ALIGNMENT * ALIGNMENT
        self._starts = range(0, size, self._part_size)
        if len(self._starts) > MOST_PARTS:
            raise UsageError(
                f"its dataset of {format_size(size)} would take more than {MOST_PARTS} buffers "
                f"of {format_size(self._part_size)}"
            )
        self.buffers: list[cl.Buffer] = []

    def allocate(self, queue: cl.CommandQueue, *beside: int) -> list[cl.Buffer]:
        """Allocate the dataset, and return further buffers of the sizes in `beside`."""
        sizes = [min(self._part_size, self.size - start) for start in self._starts]
        try:
            self.buffers = allocate(queue, sizes)
            return allocate(queue, beside)
        except MemoryError:
            raise MemoryInUseError(
                f"it needs {format_size(self._needed)} of device memory, and {WHY_REFUSED}"
            ) from None

    @property
    def macros(self) -> dict[str, object]:
        """The macros that `kernels/lib/dataset.cl` expects."""
        names = [f"part{number}" for number in range(len(self._starts))]
        return {
            "PARTS": len(names),
            "PART_VECTORS": f"{self._part_size // VECTOR_SIZE}u",
            "PART_NAMES": ", ".join(names),
            "PART_PARAMETERS": ", ".join(f"part {name}" for name in names),
        }

    def parts(self, unit: int) -> Iterator[tuple[cl.Buffer, range]]:
        """Yield each buffer with the numbers of the units that it holds, each of `unit` bytes."""
        for start, buffer in zip(self._starts, self.buffers, strict=True):
            yield buffer, range(start // unit, (start + buffer.size) // unit)

    def samples(self, queue: cl.CommandQueue, unit: int) -> dict[int, bytes]:
        """Read back about SAMPLES units, evenly spread and with both ends of every buffer."""
        stride, copies = ceil_div(self.size // unit, SAMPLES), {}
        for buffer, held in self.parts(unit):
            for number in {*held[::stride], held[-1]}:
                copies[number] = np.empty(unit, np.uint8)
                offset = (number - held.start) * unit
                cl.enqueue_copy(queue, copies[number], buffer, src_offset=offset)
        return {number: copy.tobytes() for number, copy in copies.items()}

    def __str__(self) -> str:
        count = len(self._starts)
        return f"{format_size(self.size)} in {count} buffer{'s' if count > 1 else ''}"


class Filler:
    """Fills a dataset a stretch at a time, with a kernel that computes a unit in each work-item.

    The kernel takes a buffer, the number of the buffer's first unit, the first unit to fill, the
    unit at which to stop, and then `arguments`.
    """

    def __init__(
        self, dataset: Dataset, unit: int, kernel: cl.Kernel, *arguments: Argument
    ) -> None:
        self._parts, self._kernel, self._arguments = list(dataset.parts(unit)), kernel, arguments
        self._done, self._total = 0, dataset.size // unit

    @property
    def is_done(self) -> bool:
        return self._done == self._total

    def enqueue(self, stream: Stream, units: int, most_groups: int = 2**31) -> cl.Event:
        """Queue a launch that fills the next `units` units, or the rest of their buffer."""
        buffer, held = next(part for part in self._parts if self._done in part[1])
        first, self._done = self._done, min(self._done + units, held.stop)
        span = words(held.start), words(first), words(self._done)
        groups = min(ceil_div(self._done - first, FILL_GROUP), most_groups)
        return stream.enqueue(self._kernel, groups, FILL_GROUP, buffer, *span, *self._arguments)

    def finish(self, stream: Stream, multiprocessors: int) -> Iterator[float]:
        """Fill all that is left in short launches, and yield the fraction done after each."""
        intensity, timer = Intensity(FILL_GROUP * multiprocessors), LaunchTimer()
        while not self.is_done:
            before, queued_at = self._done, now()
            launch = self.enqueue(stream, max(FILL_GROUP, int(intensity.per_launch)))
            stream.queue.flush()
            # A blocking wait would spin a whole core on NVIDIA's driver.
            while launch.command_execution_status > COMPLETE:
                time.sleep(POLL_SECONDS)
            launch.wait()
            seconds = timer.seconds((launch.profile.end - launch.profile.start) * 1e-9, queued_at)
            intensity.learn((self._done - before) * FILL_SECONDS / seconds)
            yield self._done / self._total
