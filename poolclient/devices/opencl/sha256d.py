"""The sha256d search."""

from collections.abc import Sequence

from poolclient.algorithms.family import NONCE_OFFSET
from poolclient.core.job import Work
from poolclient.devices.opencl import sha256
from poolclient.devices.opencl.search import Argument, words
from poolclient.devices.opencl.sweep import SweepSearch


class Sha256dSearch(SweepSearch):
    kernel_file = "sha256d.cl"
    defines = sha256.DEFINES

    def arguments(self, work: Work) -> Sequence[Argument]:
        return sha256.header_arguments(work.message.data)

    def digest_arguments(self, data: bytes) -> Sequence[Argument]:
        nonce = words(int.from_bytes(data[NONCE_OFFSET:], "little"))
        return *sha256.header_arguments(data), nonce, self.digest_buffer
