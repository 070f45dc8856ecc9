"""The base of the searches of Ethash and KawPow, which fills the dataset from the cache."""

from collections.abc import Iterator, Mapping, Sequence

import pyopencl as cl

from poolclient.algorithms.common.dag import D
from poolclient.algorithms.common.dag.epoch import ITEM_SIZE
from poolclient.algorithms.common.opencl.header_hash import HeaderHashSearch, stores_dataset
from poolclient.algorithms.common.opencl.keccak import KECCAK
from poolclient.model.algorithm import DatasetSource
from poolclient.opencl.dataset import Dataset, Filler, modulus
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.search import Argument


class DagSearch(HeaderHashSearch[D]):
    table_size = 0
    """A search that derives items on demand still stores this many bytes of the dataset."""

    def __init__(self, context: cl.Context, hardware: Hardware, algorithm: D) -> None:
        self.epoch = epoch = algorithm.epoch
        size = epoch.dataset_size if stores_dataset(hardware) else self.table_size
        super().__init__(context, hardware, algorithm, Dataset(hardware, size, epoch.cache_size))
        (self._cache,) = self.dataset.allocate(self.queue, epoch.cache_size)

    @property
    def macros(self) -> Mapping[str, object]:
        if self.is_stored:
            return {**super().macros, **KECCAK, "READS": self.parameters["reads"][0]}
        return {**super().macros, **KECCAK, "PARENTS": self.epoch.parents}

    @property
    def item_source(self) -> Sequence[Argument]:
        """The arguments through which a search kernel gets items: the dataset, or the cache."""
        return self.dataset.buffers if self.is_stored else self._cache_arguments

    def fill_dataset(self, source: DatasetSource) -> Iterator[float]:
        assert source is not None
        cl.enqueue_copy(self.queue, self._cache, source)
        if self.dataset.size:
            kernel = self.fill_kernel("dag/fill.cl", PARENTS=self.epoch.parents, **KECCAK)
            filler = Filler(self.dataset, ITEM_SIZE, kernel, *self._cache_arguments)
            yield from filler.finish(self, self.hardware.multiprocessors)
        if self.is_stored:
            del self._cache

    def dataset_samples(self) -> dict[int, bytes]:
        return self.dataset.samples(self.queue, ITEM_SIZE)

    @property
    def _cache_arguments(self) -> Sequence[Argument]:
        return self._cache, modulus(self.epoch.cache_rows)
