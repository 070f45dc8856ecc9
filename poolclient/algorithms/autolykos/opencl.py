"""The search of Autolykos v2, whose table is filled anew for each block.

Filling takes seconds of arithmetic, while the search mostly waits for memory. So a GPU with room
for two tables fills the next block's beside the search, and changes tables when that block comes.
"""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import pyopencl as cl

from poolclient.algorithms.autolykos import ROW_SIZE, AutolykosAlgorithm
from poolclient.algorithms.common.opencl.header_hash import (
    HeaderHashSearch,
    group_parameter,
    stores_dataset,
)
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import MemoryInUseError
from poolclient.model.job import Work
from poolclient.opencl.dataset import Dataset, Filler, modulus
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.parameters import TuningParameter
from poolclient.opencl.search import COMPLETE, Argument, Launch, Stream, ceil_div, words

LARGEST_GROUP = 512
HASHES_PER_ROW, GROUPS_PER_UNIT = 40, 2
"""Beside each launch of the search, a row of the next table is filled for so many hashes, by so
many work-groups on each compute unit. Filling that outlasts its launch holds up the next."""


class AutolykosSearch(HeaderHashSearch[AutolykosAlgorithm]):
    def __init__(
        self, context: cl.Context, hardware: Hardware, algorithm: AutolykosAlgorithm
    ) -> None:
        size = algorithm.table_size if stores_dataset(hardware) else 0
        super().__init__(context, hardware, algorithm, Dataset(hardware, size))
        self.dataset.allocate(self.queue)
        self.kernel = cl.Kernel(self.build("autolykos/search.cl", self.macros), "search")
        self._spare = self._spare_table()
        self._ahead: tuple[AutolykosAlgorithm, Filler] | None = None
        """The block whose table is going into the spare memory, and how far that has come."""
        self._beside = Stream(context, sibling=self)
        self._last_beside: cl.Event | None = None
        if self.is_stored:
            self._fill = self.fill_kernel("autolykos/fill.cl")

    def gpu_parameters(self, hardware: Hardware) -> dict[str, TuningParameter]:
        """A bench stays at one height, so it cannot judge `tables`, which is not tuned."""
        return {
            "group": group_parameter(hardware, 128, LARGEST_GROUP),
            "tables": TuningParameter(2 if "NVIDIA" in hardware.macros else 1, (1, 2), ()),
        }

    @property
    def layout(self) -> str:
        return (
            f"{super().layout}, and a second for the next block" if self._spare else super().layout
        )

    def build_kernels_for(self, algorithm: Algorithm) -> None:
        self.algorithm = cast(AutolykosAlgorithm, algorithm)

    def update_dataset(self) -> Iterator[float]:
        if not self.is_stored:
            return
        if self._spare and self._ahead and self._ahead[0] == self.algorithm:
            self.dataset, self._spare, filler = self._spare, self.dataset, self._ahead[1]
        else:
            filler = self._filler(self.dataset, self.algorithm)
        yield from filler.finish(self, self.hardware.multiprocessors)
        self._ahead = None
        for upcoming in self.algorithm.upcoming:
            if self._spare and upcoming.rows == self.algorithm.rows:
                self._ahead = upcoming, self._filler(self._spare, upcoming)

    def dataset_samples(self) -> dict[int, bytes]:
        """Return rows as the specification has them, in 31 big-endian bytes."""
        return {
            index: np.frombuffer(stored, np.uint32).astype(">u4").tobytes()[1:]
            for index, stored in self.dataset.samples(self.queue, ROW_SIZE).items()
        }

    def dataset_arguments(self) -> Sequence[Argument]:
        table = self.dataset.buffers if self.is_stored else [words(self.algorithm.known_height)]
        return modulus(self.algorithm.rows), *table

    def launches(self, work: Work) -> Iterator[Launch]:
        for launch in super().launches(work):
            self._fill_ahead(ceil_div(int(launch.hashes), HASHES_PER_ROW))
            yield launch

    def drain(self) -> None:
        super().drain()
        self._beside.queue.finish()

    def _spare_table(self) -> Dataset | None:
        tables = self.parameters.get("tables", (1,))[0]
        if tables == 1 or tables * self.dataset.size > self.hardware.memory:
            return None
        spare = Dataset(self.hardware, self.dataset.size)
        try:
            spare.allocate(self.queue)
        except MemoryInUseError:
            return None
        return spare

    def _filler(self, table: Dataset, algorithm: AutolykosAlgorithm) -> Filler:
        return Filler(table, ROW_SIZE, self._fill, words(algorithm.known_height))

    def _fill_ahead(self, rows: int) -> None:
        """Queue more rows of the next table, unless the last are still being filled."""
        if self._ahead is None or (filler := self._ahead[1]).is_done:
            return
        if self._last_beside and self._last_beside.command_execution_status > COMPLETE:
            return
        groups = GROUPS_PER_UNIT * self.hardware.multiprocessors
        self._last_beside = filler.enqueue(self._beside, rows, groups)
        self._beside.queue.flush()


SEARCH = AutolykosSearch
