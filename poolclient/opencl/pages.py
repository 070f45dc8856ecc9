"""Puts a CPU's scratchpads on huge pages, so that random accesses cause fewer TLB misses."""

from collections.abc import Sequence

import numpy as np
import pyopencl as cl

from poolclient.opencl.buffers import allocate, allocating
from poolclient.opencl.hardware import Hardware
from poolclient.system.cpu import HUGE_PAGE, ask_for_huge_pages


def allocate_scratchpads(
    queue: cl.CommandQueue, hardware: Hardware, sizes: Sequence[int]
) -> list[cl.Buffer]:
    """Allocate scratchpad buffers, on huge pages if the device is a CPU.

    Aligning a buffer to huge pages enlarges it, so ordinary pages are used when a buffer is already
    close to the largest size that the device allows.
    """
    if hardware.is_gpu or max(sizes) + 2 * HUGE_PAGE > hardware.largest_buffer:
        return allocate(queue, sizes)
    with allocating():
        return [on_huge_pages(queue, size) for size in sizes]


def on_huge_pages(queue: cl.CommandQueue, size: int) -> cl.Buffer:
    """Allocate a buffer that begins on a huge-page boundary, and ask the system for huge pages.

    The OpenCL runtime owns the memory, so it cannot be freed while a kernel still uses it. The
    buffer is mapped only to learn its address.
    """
    rounded = size + -size % HUGE_PAGE
    whole = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, rounded + HUGE_PAGE)
    shape, byte = (whole.size,), np.dtype(np.uint8)
    view, _ = cl.enqueue_map_buffer(queue, whole, cl.map_flags.READ, 0, shape, byte)
    start = -view.ctypes.data % HUGE_PAGE
    ask_for_huge_pages(view.ctypes.data + start, rounded)
    view.base.release(queue).wait()
    return whole.get_sub_region(start, size)
