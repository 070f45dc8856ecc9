"""Every way in which a kernel can be laid out, forced onto whatever device is at hand.

Run as a program, it puts each through a small search; that is what Oclgrind watches.
"""

import hashlib
from dataclasses import replace

import pyopencl as cl

from poolclient.algorithms import parse_algorithm
from poolclient.core.goal import Target
from poolclient.core.job import Message, Work
from poolclient.devices.opencl.discovery import discover
from poolclient.devices.opencl.hardware import Hardware
from poolclient.devices.opencl.layout import Layout
from poolclient.devices.opencl.selftest import search_through
from poolclient.devices.opencl.worker import SEARCHES
from tests.known import hashlib_digest

MESSAGE = Message(hashlib.shake_128(b"test").digest(76) + bytes(4), 76)
# Work-group size, lanes, lookup gap.
SHAPES = {"teams": (32, 1, 1), "gapped": (32, 1, 3), "vectors": (1, 4, 1), "scalar": (1, 1, 1)}


def shaped_search(context, algorithm, shape, portable=False):
    """ROMix gets three work-groups in two buffers."""
    group, lanes, gap = SHAPES[shape]
    hardware = replace(Hardware.of(context.devices[0]), compute_units=1, group=group, lanes=lanes)
    if portable or group == 1:
        hardware = replace(hardware, macros={})
    layout = [Layout(algorithm.n, gap, group, lanes, 3, 2)] if algorithm.n else []
    return SEARCHES[algorithm.family](context, hardware, algorithm, *layout)


def check_hits(search, algorithm, nonces):
    """The search must report exactly the nonces that hashlib says are good, an eighth of them."""
    good = [n for n in nonces if hashlib_digest(algorithm, MESSAGE.with_nonce(n))[31] < 0x20]
    assert good
    assert search_through(search, Work(0, algorithm, MESSAGE, nonces, Target(2**253 - 1))) == good


if __name__ == "__main__":
    ((info, device),) = discover()
    context = cl.Context([device])
    for name, shape in [("sha256d", "vectors"), *(("scrypt:8", shape) for shape in SHAPES)]:
        algorithm = parse_algorithm(name)
        search = shaped_search(context, algorithm, shape)
        for search.effort in (5, 1000):
            check_hits(search, algorithm, range(101))
        assert search.digest(MESSAGE.data) == hashlib_digest(algorithm, MESSAGE.data)
    print("searched on", info.driver)
