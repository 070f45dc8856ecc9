"""A CPU's scratchpads on huge pages, so that random accesses do not miss its TLB as well."""

import numpy as np
import pyopencl as cl

from poolclient.devices.opencl.linux import HUGE_PAGE, ask_for_huge_pages


def on_huge_pages(queue: cl.CommandQueue, size: int) -> cl.Buffer:
    """The memory stays the runtime's, so it outlives any kernel. Mapping it tells where it is."""
    rounded = size + -size % HUGE_PAGE
    whole = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, rounded + HUGE_PAGE)
    shape, byte = (whole.size,), np.dtype(np.uint8)
    view, _ = cl.enqueue_map_buffer(queue, whole, cl.map_flags.READ, 0, shape, byte)
    start = -view.ctypes.data % HUGE_PAGE
    ask_for_huge_pages(view.ctypes.data + start, rounded)
    view.base.release(queue).wait()
    return whole.get_sub_region(start, size)
