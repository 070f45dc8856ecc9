"""Every way in which a kernel can be laid out, forced onto whatever device is at hand.

Run as a program, it puts one through a small search; that is what Oclgrind watches.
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

MESSAGE = Header(hashlib.shake_128(b"test").digest(76) + bytes(4), 76)
# Work-group size, lanes, lookup gap, streams, delay.
SHAPES = {
    "teams": (32, 1, 1, 2, 0),
    "gapped": (32, 1, 3, 2, 0),
    "delayed": (32, 1, 5, 1, 1),
    "vectors": (1, 4, 1, 1, 0),
    "scalar": (1, 1, 2, 1, 0),
}


def default_search(context, algorithm, **changes):
    hardware = replace(own := Hardware.of(context.devices[0]), **changes)
    if own.is_gpu and not hardware.is_gpu:  # A GPU's own paths take no vectors.
        hardware = replace(hardware, macros={})
    return open_search(context, hardware, algorithm)


def shaped_search(context, algorithm, shape, portable=False):
    """Each stream of ROMix gets three work-groups in two buffers."""
    group, lanes, gap, streams, delay = SHAPES[shape]
    hardware = replace(Hardware.of(context.devices[0]), compute_units=1, group=group, lanes=lanes)
    if portable or group == 1:
        hardware = replace(hardware, macros={}, largest_group=64)
    if not isinstance(algorithm, RomixAlgorithm):
        return open_search(context, hardware, algorithm)
    layout = Layout(algorithm.n, gap, group, lanes, 3 * streams, 2, streams, delay)
    return search_type(algorithm)(context, hardware, algorithm, layout)


def expected_digest(algorithm, data):
    """hashlib's where it has the hash; otherwise the reference's, which real blocks vouch for."""
    outside = algorithm.family in ("scrypt", "sha256d")
    return (hashlib_digest if outside else reference_hash)(algorithm, data)


def check_hits(search, algorithm, nonces, message=None):
    """The search must report exactly the good nonces, about an eighth of all."""
    family = family_of(algorithm)
    message, target = message or family.sample_header(b"test"), family.sample_target(8)
    good = [n for n in nonces if target.met_by(expected_digest(algorithm, message.with_nonce(n)))]
    assert good
    assert search.search_through(Work(0, algorithm, message, nonces, target)) == good


if __name__ == "__main__":
    name, shape, table = sys.argv[1:]
    ((info, device),) = discover()
    algorithm = parse_algorithm(name)
    if family_of(algorithm).file_of(algorithm):
        algorithm = replace(algorithm, heavy3_file=Path(table))
    algorithm = family_of(algorithm).cheap_variant(algorithm)
    search = shaped_search(cl.Context([device]), algorithm, shape, portable=True)
    search.intensity = Intensity(9)  # ROMix goes in steps.
    group, lanes, *_ = SHAPES[shape]
    nonces = range(max(2 * group * lanes + 1, 25))[
        : 32 if algorithm.family == "cryptonight" else None
    ]
    check_hits(search, algorithm, nonces)
    if isinstance(algorithm, RomixAlgorithm) and group == 1:
        search.intensity = Intensity(1000)  # And in rounds, which a CPU's work-groups share out.
        check_hits(search, algorithm, nonces)
    print("searched on", info.driver)
