"""Helpers that force each launch shape of a kernel onto whatever device is available.

Run as a program, this module does a small search with one algorithm in one shape. The Oclgrind
tests run it that way, to look for data races and stray accesses.
"""

import hashlib
import sys
from dataclasses import replace
from pathlib import Path

import pyopencl as cl

from poolclient.algorithms import family_of, parse_algorithm, reference_hash
from poolclient.algorithms.common.opencl.romix_layout import Layout
from poolclient.algorithms.common.romix import RomixAlgorithm
from poolclient.devices.worker.searches import open_search, search_type
from poolclient.model.job import Header, Work
from poolclient.opencl.discovery import discover
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.search import Intensity
from tests.known import hashlib_digest

HEADER = Header(hashlib.shake_128(b"test").digest(76) + bytes(4), 76)
# Each shape gives the work-group size, the lanes, the lookup gap, the streams and the delay.
SHAPES = {
    "teams": (32, 1, 1, 2, 0),
    "wavefronts": (64, 1, 1, 2, 0),
    "gapped wavefronts": (64, 1, 3, 1, 0),
    "gapped": (32, 1, 3, 2, 0),
    "delayed": (32, 1, 5, 1, 1),
    "vectors": (1, 4, 1, 1, 0),
    "scalar": (1, 1, 2, 1, 0),
}


def default_search(context, algorithm, **changes):
    """Open a search on the context's device, with `changes` made to its `Hardware`."""
    own = Hardware.of(context.devices[0])
    hardware = replace(own, **changes)
    if own.is_gpu and not hardware.is_gpu:  # The GPU-only kernel code does not support vectors.
        hardware = replace(hardware, macros={})
    return open_search(context, hardware, algorithm)


def shaped_search(context, algorithm, shape, portable=False):
    """Open a search in one of SHAPES. With `portable`, it uses no device-specific kernel code.

    For ROMix, each stream gets three work-groups, spread over two buffers.
    """
    group, lanes, gap, streams, delay = SHAPES[shape]
    hardware = replace(Hardware.of(context.devices[0]), compute_units=1, group=group, lanes=lanes)
    if portable or group == 1:
        hardware = replace(hardware, macros={}, largest_group=64)
    if not isinstance(algorithm, RomixAlgorithm):
        return open_search(context, hardware, algorithm)
    layout = Layout(algorithm.n, gap, group, lanes, 3 * streams, 2, streams, delay)
    return search_type(algorithm)(context, hardware, algorithm, layout)


def expected_digest(algorithm, data):
    """Return the digest from hashlib if it has the algorithm, or else from the reference hash.

    Other tests check the reference hash against real blocks.
    """
    if algorithm.family in ("scrypt", "sha256d"):
        return hashlib_digest(algorithm, data)
    return reference_hash(algorithm, data)


def check_hits(search, algorithm, nonces, header=None):
    """Assert that the search reports exactly the nonces that meet a one-in-eight target."""
    family = family_of(algorithm)
    header, target = header or family.sample_header(b"test"), family.sample_target(8)
    good = [n for n in nonces if target.met_by(expected_digest(algorithm, header.with_nonce(n)))]
    assert good
    assert search.search_through(Work(0, algorithm, header, nonces, target)) == good


if __name__ == "__main__":
    name, shape, table = sys.argv[1:]
    ((info, device),) = discover()
    algorithm = parse_algorithm(name)
    if family_of(algorithm).file_of(algorithm):
        algorithm = replace(algorithm, heavy3_file=Path(table))
    algorithm = family_of(algorithm).cheap_variant(algorithm)
    search = shaped_search(cl.Context([device]), algorithm, shape, portable=True)
    search.intensity = Intensity(9)  # This low intensity cuts ROMix into several launches.
    group, lanes, *_ = SHAPES[shape]
    nonces = range(max(2 * group * lanes + 1, 25))
    if algorithm.family == "cryptonight":
        nonces = nonces[:32]
    check_hits(search, algorithm, nonces)
    if isinstance(algorithm, RomixAlgorithm) and group == 1:
        # This high intensity puts several rounds into a launch, and a CPU's work-groups then claim
        # their hashes from a shared counter.
        search.intensity = Intensity(1000)
        check_hits(search, algorithm, nonces)
    print("searched on", info.driver)
