"""The sha256d search."""

from collections.abc import Sequence
from dataclasses import replace

from poolclient.algorithms.common.opencl import sha256
from poolclient.algorithms.family import NONCE_OFFSET
from poolclient.model.job import Work
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.parameters import TuningParameter
from poolclient.opencl.search import Argument, words
from poolclient.opencl.sweep import SweepSearch

SHA_LANES = 2
"""x86's SHA instructions can use only sixteen registers, which hold this many hashes."""
WIDEST = 16


class Sha256dSearch(SweepSearch):
    kernel_file = "sha256d.cl"
    defines = sha256.DEFINES

    def parameters_for(self, hardware: Hardware) -> dict[str, TuningParameter]:
        """Return the tuning parameters, with few lanes by default on a CPU with SHA instructions.

        x86's SHA instructions are faster than vector code, unless the vectors have sixteen lanes.
        """
        if "X86_SHA" in hardware.macros and hardware.lanes < WIDEST:
            hardware = replace(hardware, lanes=min(hardware.lanes, SHA_LANES))
        return super().parameters_for(hardware)

    def arguments(self, work: Work) -> Sequence[Argument]:
        return sha256.header_arguments(work.header.data)

    def digest_arguments(self, data: bytes) -> Sequence[Argument]:
        nonce = words(int.from_bytes(data[NONCE_OFFSET:], "little"))
        return *sha256.header_arguments(data), nonce, self.digest_buffer


SEARCH = Sha256dSearch
