"""The search of Ethash and Etchash."""

from collections.abc import Sequence

import pyopencl as cl

from poolclient.algorithms.common.opencl.dag import DagSearch
from poolclient.algorithms.common.opencl.header_hash import group_parameter
from poolclient.algorithms.ethash import EthashAlgorithm
from poolclient.model.errors import UsageError
from poolclient.opencl.dataset import modulus
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.parameters import TuningParameter
from poolclient.opencl.search import Argument

LARGEST_GROUP = 256


class EthashSearch(DagSearch[EthashAlgorithm]):
    def __init__(self, context: cl.Context, hardware: Hardware, algorithm: EthashAlgorithm) -> None:
        try:
            super().__init__(context, hardware, algorithm)
        except UsageError as error:
            # An Etchash pool's seed, read as Ethash, asks for nearly twice the memory.
            if algorithm.name == "ethash" and algorithm.epoch.number % 2 == 0:
                raise type(error)(f"{error} (for Ethereum Classic, use -a etchash)") from None
            raise
        file = "ethash/stored.cl" if self.is_stored else "ethash/on_demand.cl"
        self.kernel = cl.Kernel(self.build(file, self.macros), "search")

    def gpu_parameters(self, hardware: Hardware) -> dict[str, TuningParameter]:
        usual = 128 if "NVIDIA" in hardware.macros else 64
        return {
            "group": group_parameter(hardware, usual, LARGEST_GROUP),
            "reads": TuningParameter(4, (1, 2, 4, 8), (2,)),
        }

    def dataset_arguments(self) -> Sequence[Argument]:
        return modulus(self.epoch.pages), *self.item_source


SEARCH = EthashSearch
