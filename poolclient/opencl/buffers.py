"""Allocates scratchpad memory, split over the eight buffer arguments that the kernels take."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

import pyopencl as cl

from poolclient.model.errors import FatalError, UsageError
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.search import words
from poolclient.system.video_memory import WHY_REFUSED

BUFFERS = 8
SHORTAGES = (
    cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE,
    cl.status_code.OUT_OF_HOST_MEMORY,
    cl.status_code.OUT_OF_RESOURCES,
)
"""Drivers refuse memory with any of these errors. Intel's uses the second even for a card's own."""


class MemoryPlan(Protocol):
    @property
    def buffer_sizes(self) -> list[int]: ...


P = TypeVar("P", bound=MemoryPlan)


def split(regions: int, per_buffer: int, size: int) -> list[int]:
    """Return the sizes of the buffers that hold `regions` regions of `size` bytes each.

    Every buffer but the last holds `per_buffer` regions.
    """
    return [size * min(per_buffer, regions - start) for start in range(0, regions, per_buffer)]


@contextlib.contextmanager
def allocating() -> Iterator[None]:
    """Turn a driver's refusal of memory during the block into Python's MemoryError."""
    try:
        yield
    except cl.Error as error:
        if error.code in SHORTAGES:
            raise MemoryError(f"its driver refused memory: {WHY_REFUSED}") from None
        raise


def allocate(
    queue: cl.CommandQueue, sizes: Sequence[int], flags: int = cl.mem_flags.READ_WRITE
) -> list[cl.Buffer]:
    """Create a buffer of each size, and make the driver commit it at once. Raises MemoryError."""
    with allocating():
        buffers = [cl.Buffer(queue.context, flags, size) for size in sizes]
        for buffer in buffers:  # Drivers allocate on first use, so a write reveals any shortage.
            cl.enqueue_fill_buffer(queue, buffer, words(0), 0, 4).wait()
    return buffers


def as_arguments(pads: list[cl.Buffer]) -> list[cl.Buffer]:
    """Fill all of a kernel's buffer arguments, repeating the first buffer in the unused ones."""
    return pads + pads[:1] * (BUFFERS - len(pads))


def take_what_is_free(
    hardware: Hardware, plan: Callable[[Hardware], P], take: Callable[[P], None]
) -> str:
    """Plan a memory layout and allocate it with `take`, shrinking the plan until that succeeds.

    OpenCL does not tell how much memory other programs hold, so each retry plans for three quarters
    of the amount that failed. Returns a remark to add to the layout's description, which is empty
    unless the plan shrank. Raises FatalError if no smaller plan exists.
    """
    layout, remark = plan(hardware), ""
    while True:
        try:
            take(layout)
            return remark
        except MemoryError:
            hardware = replace(hardware, memory=sum(layout.buffer_sizes) * 3 // 4)
            remark = f"; the driver refused more memory, because {WHY_REFUSED}"
        try:
            layout = plan(hardware)
        except UsageError as error:
            # This is not a UsageError: the device has enough memory in total, and other programs
            # may free theirs later.
            raise FatalError(f"it is out of memory, because {WHY_REFUSED}: {error}") from None
