"""Forces each layout of the algorithms with a dataset onto any device, in miniature.

Run as a program, this module does a small search in one layout, for Oclgrind to trace.
"""

import sys
from dataclasses import replace

import pyopencl as cl

from poolclient.algorithms import family_of
from poolclient.devices.worker.searches import open_search
from poolclient.opencl.discovery import discover
from poolclient.opencl.hardware import Hardware
from tests.miniature import SmallAutolykos, SmallKawPow, miniature
from tests.opencl.shapes import check_hits

PAST_32_BITS = 0x0123_4567_FFFF_FFFF
"""Searches end at this nonce, whose lower half is the largest."""


def dag_search(context, algorithm, **changes):
    hardware = replace(Hardware.of(context.devices[0]), **changes)
    return open_search(context, hardware, algorithm, family_of(algorithm).dataset_source(algorithm))


def gpu_layout(context, algorithm, buffers=3, portable=True, macros=None, **tuning):
    """Open a search that stores the dataset as a GPU does, split over several buffers.

    The portable code is built with `macros` in place of the device's own.
    """
    is_table = isinstance(algorithm, SmallAutolykos)
    part_size = (
        algorithm.table_size if is_table else algorithm.epoch.dataset_size
    ) // buffers + 256
    shape = {"group": 16, "lanes": 1, "compute_units": 1, "largest_buffer": part_size}
    if portable:
        shape["macros"] = macros or {}
    search = dag_search(context, algorithm, **shape, tuning={"group": 32, **tuning})
    assert len(search.dataset.buffers) == buffers
    return search


def last_nonces(count):
    return range(PAST_32_BITS + 1 - count, PAST_32_BITS + 1)


if __name__ == "__main__":
    name, layout = sys.argv[1:]
    ((info, device),) = discover()
    context, algorithm = cl.Context([device]), miniature(name, 7)
    if isinstance(algorithm, SmallKawPow):
        algorithm = replace(algorithm, rounds=2)
    if isinstance(algorithm, SmallAutolykos):
        algorithm = replace(algorithm, least_rows=20)
    if layout == "on-demand":
        search = dag_search(context, algorithm, group=1, macros={})
        data = bytes(range(40))
        assert search.digest(data) == family_of(algorithm).hash(algorithm, data).digest
    else:
        search = gpu_layout(context, algorithm, group=16 * int(layout), reads=int(layout))
        check_hits(search, algorithm, last_nonces(29))
    print("searched on", info.driver)
