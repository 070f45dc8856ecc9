"""The Bismuth search, with or without Heavy3."""

import struct
from collections.abc import Iterator, Sequence

import numpy as np
import pyopencl as cl

from poolclient.algorithms.bismuth import HASH_LENGTH, BismuthAlgorithm
from poolclient.algorithms.common.opencl import sha256
from poolclient.model.algorithm import DatasetSource
from poolclient.model.errors import UsageError
from poolclient.model.job import Work
from poolclient.model.text import format_size
from poolclient.opencl.buffers import allocate
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.search import Argument, words
from poolclient.opencl.sweep import SweepSearch

WORDS_PER_COPY = 2**24


def _blocks(text: bytes) -> list[bytes]:
    """Add SHA-224's padding to `text`, and split it into 64-byte blocks."""
    padded = text + b"\x80" + bytes((55 - len(text)) % 64) + (8 * len(text)).to_bytes(8)
    return [padded[at : at + 64] for at in range(0, len(padded), 64)]


class BismuthSearch(SweepSearch):
    kernel_file = "bismuth.cl"

    def __init__(
        self, context: cl.Context, hardware: Hardware, algorithm: BismuthAlgorithm
    ) -> None:
        path = algorithm.heavy3_file
        file = np.memmap(path, np.uint32, "r") if path else words(0, 0, 0, 0)
        if file.nbytes > hardware.largest_buffer:
            raise UsageError(
                f"{algorithm} needs {format_size(file.nbytes)} of device memory in one piece, "
                f"and {format_size(hardware.largest_buffer)} can be had"
            )
        self.defines = sha256.DEFINES | ({"HEAVY3_WORDS": f"{len(file)}u"} if path else {})
        super().__init__(context, hardware, algorithm)
        self._content = file
        self._is_shared = isinstance(file, np.memmap) and not hardware.is_gpu
        flags = cl.mem_flags
        if self._is_shared:  # A CPU reads the mapped file in place, so processes share one copy.
            self._file = cl.Buffer(context, flags.READ_ONLY | flags.USE_HOST_PTR, hostbuf=file)
        else:
            (self._file,) = allocate(self.queue, [file.nbytes], flags.READ_ONLY)

    def fill_dataset(self, source: DatasetSource) -> Iterator[float]:
        """Copy the Heavy3 file to the device, a piece at a time."""
        if self._is_shared:
            return
        for start in range(0, len(self._content), WORDS_PER_COPY):
            piece = self._content[start : start + WORDS_PER_COPY]
            cl.enqueue_copy(self.queue, self._file, piece, dst_offset=4 * start)
            yield (start + len(piece)) / len(self._content)
        self._content = words()  # Dropping the mapping releases the file's pages on the host.

    def arguments(self, work: Work) -> Sequence[Argument]:
        first, second, third = _blocks(work.header.data)
        key = bytes.fromhex(work.header.data[-HASH_LENGTH:].decode()) + bytes(4)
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


SEARCH = BismuthSearch
