"""The base of the searches that hash a header hash and a 64-bit nonce over a large dataset.

A GPU stores the dataset. A CPU would take many minutes to fill it, so it derives each part when a
hash reads it. So does any device that is to compute single digests.
"""

import struct
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Generic

import pyopencl as cl

from poolclient.algorithms.common.dag import HEADER_HASH_SIZE, header_for
from poolclient.algorithms.family import A
from poolclient.model.job import Work
from poolclient.opencl.dataset import FILL_GROUP, Dataset, buffer_parameter
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.parameters import TuningParameter
from poolclient.opencl.search import Argument, words
from poolclient.opencl.sweep import Sweep


def stores_dataset(hardware: Hardware) -> bool:
    return hardware.is_gpu and not hardware.one_hash


def group_parameter(hardware: Hardware, usual: int, largest: int) -> TuningParameter:
    """Describe the size of a work-group, which is a whole number of warps or wavefronts."""
    sizes = range(hardware.group, min(hardware.largest_group, largest) + 1, hardware.group)
    return TuningParameter(min(usual, sizes[-1]), sizes, (64, 128, 256, 512))


class HeaderHashSearch(Sweep, Generic[A]):
    def __init__(
        self, context: cl.Context, hardware: Hardware, algorithm: A, dataset: Dataset
    ) -> None:
        self.algorithm, self.dataset = algorithm, dataset
        self.is_stored = stores_dataset(hardware)
        super().__init__(context, hardware)

    @abstractmethod
    def gpu_parameters(self, hardware: Hardware) -> dict[str, TuningParameter]: ...

    @abstractmethod
    def dataset_arguments(self) -> Sequence[Argument]:
        """Return the kernel's arguments that follow SEARCH_PARAMETERS of `lib/header_hash.cl`."""

    def parameters_for(self, hardware: Hardware) -> dict[str, TuningParameter]:
        if not self.is_stored:
            return {}
        return self.gpu_parameters(hardware) | {"buffer": buffer_parameter(hardware)}

    @property
    def layout(self) -> str:
        return f"a dataset of {self.dataset}" if self.is_stored else "no stored dataset"

    @property
    def macros(self) -> Mapping[str, object]:
        """The macros of a search kernel. Of a dataset they tell only how it is split."""
        return {"GROUP": self.group, "LANES": 1, **(self.dataset.macros if self.is_stored else {})}

    def fill_kernel(self, file: str, **macros: object) -> cl.Kernel:
        return cl.Kernel(self.build(file, {"GROUP": FILL_GROUP, "LANES": 1, **macros}), "fill")

    def arguments(self, work: Work) -> Sequence[Argument]:
        header_hash = words(*struct.unpack_from("<8I", work.header.data))
        upper = words(work.nonces.start >> 32)
        return self.digest_buffer, header_hash, upper, *self.dataset_arguments()

    def digest(self, data: bytes) -> bytes:
        header_hash, nonce = data[:HEADER_HASH_SIZE], int.from_bytes(data[HEADER_HASH_SIZE:])
        return self.digest_at(self.algorithm, header_for(header_hash), nonce)
