"""The base of the searches of Ethash and KawPow, which fills the dataset from the cache.

A GPU stores the dataset. A CPU would take many minutes to fill it, so it keeps only the cache and
derives each item when a hash reads it. So does any device that is to compute single digests.
"""

import struct
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Generic

import pyopencl as cl

from poolclient.algorithms.common.dag import HEADER_HASH_SIZE, D, header_for
from poolclient.algorithms.common.dag.epoch import ITEM_SIZE
from poolclient.algorithms.common.opencl.keccak import KECCAK
from poolclient.model.algorithm import DatasetSource
from poolclient.model.job import Work
from poolclient.opencl.dataset import Dataset, buffer_parameter, modulus
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.parameters import TuningParameter
from poolclient.opencl.search import Argument, Intensity, ceil_div, words
from poolclient.opencl.sweep import Sweep

FILL_GROUP = 64
FILL_SECONDS = 0.04
"""Each launch that fills the dataset takes about this long, so that a display stays responsive."""
SAMPLES = 1024
"""The host checks this many items of each new dataset."""


def stores_dataset(hardware: Hardware) -> bool:
    return hardware.is_gpu and not hardware.one_hash


class DagSearch(Sweep, Generic[D]):
    table_size = 0
    """A search that derives items on demand still stores this many bytes of the dataset."""

    def __init__(self, context: cl.Context, hardware: Hardware, algorithm: D) -> None:
        self.algorithm, self.epoch = algorithm, algorithm.epoch
        self.is_stored = stores_dataset(hardware)
        size = self.epoch.dataset_size if self.is_stored else self.table_size
        self.dataset = Dataset(hardware, size, self.epoch.cache_size)
        super().__init__(context, hardware)
        (self._cache,) = self.dataset.allocate(self.queue, self.epoch.cache_size)

    @abstractmethod
    def gpu_parameters(self, hardware: Hardware) -> dict[str, TuningParameter]: ...

    @abstractmethod
    def own_arguments(self) -> tuple[Argument, Sequence[Argument]]:
        """Return the modulus that picks a read, and any arguments that end the kernel's list."""

    def parameters_for(self, hardware: Hardware) -> dict[str, TuningParameter]:
        if not self.is_stored:
            return {}
        return self.gpu_parameters(hardware) | {"buffer": buffer_parameter(hardware)}

    @property
    def layout(self) -> str:
        return f"a dataset of {self.dataset}" if self.is_stored else "items derived on demand"

    @property
    def macros(self) -> Mapping[str, object]:
        """The macros of a search kernel. None depends on the epoch but the number of buffers."""
        shape = {"GROUP": self.group, "LANES": 1, **KECCAK}
        if self.is_stored:
            return shape | {"READS": self.parameters["reads"][0]} | self.dataset.macros
        return shape | {"PARENTS": self.epoch.parents}

    def fill_dataset(self, source: DatasetSource) -> Iterator[float]:
        assert source is not None
        cl.enqueue_copy(self.queue, self._cache, source)
        if self.dataset.size:
            yield from self._derive_items()
        if self.is_stored:
            del self._cache

    def dataset_samples(self) -> dict[int, bytes]:
        return self.dataset.samples(self.queue, ITEM_SIZE, SAMPLES)

    def arguments(self, work: Work) -> Sequence[Argument]:
        header_hash = words(*struct.unpack_from("<8I", work.header.data))
        reads, last = self.own_arguments()
        source = self.dataset.buffers if self.is_stored else self._cache_arguments
        upper = words(work.nonces.start >> 32)
        return self.digest_buffer, header_hash, upper, reads, *source, *last

    def digest(self, data: bytes) -> bytes:
        header_hash, nonce = data[:HEADER_HASH_SIZE], int.from_bytes(data[HEADER_HASH_SIZE:])
        return self.digest_at(self.algorithm, header_for(header_hash), nonce)

    @property
    def _cache_arguments(self) -> Sequence[Argument]:
        return self._cache, modulus(self.epoch.cache_rows)

    def _derive_items(self) -> Iterator[float]:
        """Fill the dataset's buffers, and yield the fraction that is done after each launch."""
        macros = {"GROUP": FILL_GROUP, "LANES": 1, "PARENTS": self.epoch.parents, **KECCAK}
        fill = cl.Kernel(self.build("dag/fill.cl", macros), "fill")
        intensity = Intensity(FILL_GROUP * self.hardware.compute_units)
        for buffer, held in self.dataset.parts(ITEM_SIZE):
            left = held
            while items := left[: max(FILL_GROUP, int(intensity.per_launch))]:
                span = words(held.start), words(items.start), words(items.stop)
                groups = ceil_div(len(items), FILL_GROUP)
                done = self.enqueue(fill, groups, FILL_GROUP, buffer, *span, *self._cache_arguments)
                done.wait()
                seconds = max(done.profile.end - done.profile.start, 1) * 1e-9
                intensity.learn(len(items) * FILL_SECONDS / seconds)
                left = left[len(items) :]
                yield items.stop * ITEM_SIZE / self.dataset.size
