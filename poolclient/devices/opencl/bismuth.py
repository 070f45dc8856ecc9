"""The Bismuth search, with or without Heavy3."""

import struct
from collections.abc import Sequence

import numpy as np
import pyopencl as cl

from poolclient.algorithms.bismuth import HASH_LENGTH
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import UsageError
from poolclient.core.job import Work
from poolclient.core.text import format_size
from poolclient.devices.opencl import sha256
from poolclient.devices.opencl.hardware import Hardware
from poolclient.devices.opencl.search import Argument, words
from poolclient.devices.opencl.sweep import SweepSearch


def _blocks(text: bytes) -> list[bytes]:
    padded = text + b"\x80" + bytes((55 - len(text)) % 64) + (8 * len(text)).to_bytes(8)
    return [padded[at : at + 64] for at in range(0, len(padded), 64)]


class BismuthSearch(SweepSearch):
    kernel_file = "bismuth.cl"

    def __init__(self, context: cl.Context, hardware: Hardware, algorithm: Algorithm) -> None:
        file = np.memmap(algorithm.table, np.uint32, "r") if algorithm.table else words(0, 0, 0, 0)
        if file.nbytes > hardware.largest_buffer:
            raise UsageError(
                f"{algorithm} needs {format_size(file.nbytes)} of device memory in one piece, "
                f"and {format_size(hardware.largest_buffer)} can be had"
            )
        self.defines = sha256.DEFINES | (
            {"HEAVY3_WORDS": f"{len(file)}u"} if algorithm.table else {}
        )
        super().__init__(context, hardware, algorithm)
        self._file = self.upload(file)

    def arguments(self, work: Work) -> Sequence[Argument]:
        first, second, third = _blocks(work.message.data)
        key = bytes.fromhex(work.message.data[-HASH_LENGTH:].decode()) + bytes(4)
        inputs = sha256.round_inputs(third)
        return (
            self._file,
            words(*struct.unpack(">8I", key)),
            words(*sha256.midstate(first, sha256.SHA224_IV)),
            words(*struct.unpack(">16I", second)),
            *(words(*inputs[at : at + 16]) for at in range(0, 64, 16)),
        )

    def digest_arguments(self, data: bytes) -> Sequence[Argument]:
        blocks = _blocks(data)
        text = self.upload(np.frombuffer(b"".join(blocks), ">u4").astype(np.uint32))
        return text, words(len(blocks)), words(*sha256.SHA224_IV), self._file, self.digest_buffer

    def digest(self, data: bytes) -> bytes:
        return super().digest(data)[: HASH_LENGTH // 2]
