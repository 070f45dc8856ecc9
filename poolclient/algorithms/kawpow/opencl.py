"""The search of KawPow and its kin, which on a GPU needs a new kernel for every period."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import cast

import numpy as np
import pyopencl as cl

from poolclient.algorithms.common.opencl.dag import DagSearch
from poolclient.algorithms.common.opencl.header_hash import group_parameter
from poolclient.algorithms.kawpow import KawPowAlgorithm
from poolclient.algorithms.kawpow.program import TABLE_WORDS, program_of
from poolclient.model.algorithm import Algorithm
from poolclient.opencl.dataset import modulus
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.parameters import TuningParameter
from poolclient.opencl.program import build_once, listed
from poolclient.opencl.search import Argument, words

LARGEST_GROUP = 512

_builder = ThreadPoolExecutor(1, "build")


def _build_kernel(context: cl.Context, macros: Mapping[str, object]) -> cl.Kernel:
    return cl.Kernel(build_once(context, "kawpow/stored.cl", macros), "search")


class KawPowSearch(DagSearch[KawPowAlgorithm]):
    table_size = 4 * TABLE_WORDS

    def __init__(self, context: cl.Context, hardware: Hardware, algorithm: KawPowAlgorithm) -> None:
        super().__init__(context, hardware, algorithm)
        self._programs: dict[int, Future[cl.Kernel]] = {}
        """The programs of the present period, the next, and the last, since heights go back."""
        if self.is_stored:
            self._start_building(algorithm.period)  # This goes on while the dataset is filled.
        else:
            self.kernel = cl.Kernel(self.build("kawpow/on_demand.cl", self.macros), "search")

    def gpu_parameters(self, hardware: Hardware) -> dict[str, TuningParameter]:
        if "NVIDIA" in hardware.macros:
            group, reads = 128, 2
        elif hardware.units_per_multiprocessor > 1:
            # This is Intel's driver, where only teams of at most 8 do without barriers.
            group, reads = 256, 2
        else:
            group, reads = 256, 1
        return {
            "group": group_parameter(hardware, group, LARGEST_GROUP),
            "reads": TuningParameter(reads, (1, 2, 4), (1, 2)),
        }

    @property
    def macros(self) -> Mapping[str, object]:
        variant = self.algorithm.variant
        return {
            **super().macros,
            "REGISTERS": variant.registers,
            "HASH_ROUNDS": variant.rounds,
            "FIRST_PADDING": listed(variant.first_padding),
            "LAST_PADDING": listed(variant.last_padding),
            **({"SHORT_SEED": 1} if variant.has_short_seed else {}),
        }

    def build_kernels_for(self, algorithm: Algorithm) -> None:
        self.algorithm = cast(KawPowAlgorithm, algorithm)
        period = self.algorithm.period
        if not self.is_stored:
            self._steps = program_of(self.algorithm.variant, period)
            self._step_buffer = self.upload(np.array(self._steps, np.uint32))
            return
        for old in [each for each in self._programs if abs(each - period) > 1]:
            self._programs.pop(old).cancel()
        self._start_building(period)
        self.forget_kernels()
        self.kernel = self._programs[period].result()
        self._start_building(period + 1)

    def dataset_arguments(self) -> Sequence[Argument]:
        arguments = modulus(self.epoch.pages // 2), *self.item_source
        if self.is_stored:
            return arguments
        return *arguments, *self.dataset.buffers, self._step_buffer, words(len(self._steps))

    def _start_building(self, period: int) -> None:
        """Have a thread build a period's program, unless that has begun already.

        The thread is given no reference to the search, so it cannot keep an old dataset alive.
        """
        if period not in self._programs:
            steps = program_of(self.algorithm.variant, period)
            source = " ".join(f"STEP({listed(step)})" for step in steps)
            macros = self.all_macros({**self.macros, "PROGRAM": source})
            self._programs[period] = _builder.submit(_build_kernel, self.context, macros)


SEARCH = KawPowSearch
