"""The sha256d search."""

from collections.abc import Sequence
from dataclasses import replace

from poolclient.algorithms.family import NONCE_OFFSET
from poolclient.core.job import Work
from poolclient.devices.opencl import sha256
from poolclient.devices.opencl.dial import Dial
from poolclient.devices.opencl.hardware import Hardware
from poolclient.devices.opencl.search import Argument, words
from poolclient.devices.opencl.sweep import SweepSearch

SHA_LANES = 2
"""As many as the sixteen registers within reach of the SHA instructions will hold."""
WIDEST = 16


class Sha256dSearch(SweepSearch):
    kernel_file = "sha256d.cl"
    defines = sha256.DEFINES

    def dials_for(self, hardware: Hardware) -> dict[str, Dial]:
        """x86's SHA instructions outrun all vectors but the widest."""
        if "X86_SHA" in hardware.macros and hardware.lanes < WIDEST:
            hardware = replace(hardware, lanes=min(hardware.lanes, SHA_LANES))
        return super().dials_for(hardware)

    def arguments(self, work: Work) -> Sequence[Argument]:
        return sha256.header_arguments(work.message.data)

    def digest_arguments(self, data: bytes) -> Sequence[Argument]:
        nonce = words(int.from_bytes(data[NONCE_OFFSET:], "little"))
        return *sha256.header_arguments(data), nonce, self.digest_buffer
