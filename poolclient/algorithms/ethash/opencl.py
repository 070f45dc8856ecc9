"""The search of Ethash and Etchash."""

from collections.abc import Sequence

import pyopencl as cl

from poolclient.algorithms.common.opencl.dag import DagSearch
from poolclient.algorithms.ethash import EthashAlgorithm
from poolclient.opencl.dataset import modulus
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.parameters import TuningParameter
from poolclient.opencl.search import Argument

LARGEST_GROUP = 256


class EthashSearch(DagSearch[EthashAlgorithm]):
    def __init__(self, context: cl.Context, hardware: Hardware, algorithm: EthashAlgorithm) -> None:
        super().__init__(context, hardware, algorithm)
        file = "ethash/stored.cl" if self.is_stored else "ethash/on_demand.cl"
        self.kernel = cl.Kernel(self.build(file, self.macros), "search")

    def gpu_parameters(self, hardware: Hardware) -> dict[str, TuningParameter]:
        largest = min(hardware.largest_group, LARGEST_GROUP)
        sizes = range(hardware.group, largest + 1, hardware.group)
        usual = 128 if "NVIDIA" in hardware.macros else 64
        return {
            "group": TuningParameter(min(usual, sizes[-1]), sizes, (32, 64, 128, 256)),
            "reads": TuningParameter(4, (1, 2, 4, 8), (2, 8)),
        }

    def own_arguments(self) -> tuple[Argument, Sequence[Argument]]:
        return modulus(self.epoch.pages), ()


SEARCH = EthashSearch
