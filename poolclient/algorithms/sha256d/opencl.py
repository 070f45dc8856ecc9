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
"""As many as the sixteen registers within reach of the SHA instructions will hold."""
WIDEST = 16


class Sha256dSearch(SweepSearch):
    kernel_file = "sha256d.cl"
    defines = sha256.DEFINES

    def parameters_for(self, hardware: Hardware) -> dict[str, TuningParameter]:
        """x86's SHA instructions outrun all vectors but the widest."""
        if "X86_SHA" in hardware.macros and hardware.lanes < WIDEST:
            hardware = replace(hardware, lanes=min(hardware.lanes, SHA_LANES))
        return super().parameters_for(hardware)

    def arguments(self, work: Work) -> Sequence[Argument]:
        return sha256.header_arguments(work.header.data)

    def digest_arguments(self, data: bytes) -> Sequence[Argument]:
        nonce = words(int.from_bytes(data[NONCE_OFFSET:], "little"))
        return *sha256.header_arguments(data), nonce, self.digest_buffer


SEARCH = Sha256dSearch
