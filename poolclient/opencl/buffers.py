"""Scratchpad memory: as much as can be had, in the eight buffers that kernels take."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

import pyopencl as cl

from poolclient.model.errors import FatalError, UsageError
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.search import words

BUFFERS = 8


class MemoryPlan(Protocol):
    @property
    def buffer_sizes(self) -> list[int]: ...


P = TypeVar("P", bound=MemoryPlan)


def split(regions: int, per_buffer: int, size: int) -> list[int]:
    """The sizes of the buffers that hold so many regions of `size` bytes."""
    return [size * min(per_buffer, regions - start) for start in range(0, regions, per_buffer)]


def allocate(queue: cl.CommandQueue, sizes: Sequence[int]) -> list[cl.Buffer]:
    buffers = [cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size) for size in sizes]
    for buffer in buffers:  # Drivers allocate on first use.
        cl.enqueue_fill_buffer(queue, buffer, words(0), 0, 4).wait()
    return buffers


def as_arguments(pads: list[cl.Buffer]) -> list[cl.Buffer]:
    return pads + pads[:1] * (BUFFERS - len(pads))


def take_what_is_free(
    hardware: Hardware, plan: Callable[[Hardware], P], take: Callable[[P], None]
) -> None:
    """OpenCL does not tell what other programs hold, so ask for less until it is granted."""
    layout = plan(hardware)
    while True:
        try:
            return take(layout)
        except cl.MemoryError:
            hardware = replace(hardware, memory=sum(layout.buffer_sizes) * 3 // 4)
        try:
            layout = plan(hardware)
        except UsageError as error:  # The settings are not to blame, and it may pass.
            raise FatalError(f"it is out of memory: {error}") from None
