"""Stand-ins for GPUs that we lack, and a driver that only records what a search asks of it.

`plan` runs the real host code against that driver. The result tells which programs the product
would build for the card, which buffers it would allocate, and which kernels it would launch.
"""

import contextlib
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pyopencl as cl

from poolclient.algorithms import family_of, parse_algorithm
from poolclient.algorithms.kawpow import opencl as kawpow
from poolclient.devices.worker.searches import open_search
from poolclient.model.job import Work
from poolclient.opencl import hardware as hardware_module
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.search import COMPLETE, Search

MIB, GIB = 2**20, 2**30


@dataclass(frozen=True)
class StandIn:
    """Has the attributes of a `pyopencl.Device` that `Hardware.of` reads, under their names."""

    name: str
    vendor_id: int
    max_compute_units: int
    global_mem_size: int
    max_mem_alloc_size: int
    max_work_group_size: int
    extensions: str = ""
    host_unified_memory: bool = False
    local_mem_size: int = 2**16
    wavefront_width_amd: int | None = None
    compute_capability_major_nv: int | None = None
    platform_name: str = "stand-in"
    host_memory: int = 32 * GIB
    """The memory of the machine that the card is in."""
    grants: int = 2**64
    refusal: int = cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE
    """The driver refuses any buffer of more than `grants` bytes with this error."""

    type = cl.device_type.GPU
    version = driver_version = "stand-in"
    single_fp_config = cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT

    @property
    def platform(self):
        return SimpleNamespace(name=self.platform_name, version="stand-in")


def radeon(name, units, wavefront, memory, **more):
    """Describe a card under AMD's own driver, for which a unit of RDNA is a pair of CUs."""
    return StandIn(
        name, 0x1002, units, memory, memory * 85 // 100, 256, "cl_amd_device_attribute_query",
        wavefront_width_amd=wavefront, **more,
    )  # fmt: skip


def intel(name, eus, memory, largest_group, **more):
    return StandIn(
        name, 0x8086, eus, memory, 4 * GIB - 8192, largest_group,
        "cl_intel_device_attribute_query cl_intel_required_subgroup_size",
        platform_name="Intel(R) OpenCL Graphics", **more,
    )  # fmt: skip


LAPTOP = {"host_unified_memory": True, "host_memory": 16 * GIB}
STAND_INS = {
    "rx570-4gb": radeon("gfx803", 32, 64, 4 * GIB),
    "gfx803": radeon("gfx803", 36, 64, 8 * GIB),
    "gfx1030": radeon("gfx1030", 36, 32, 16 * GIB),
    "gfx1100": radeon("gfx1100", 48, 32, 24 * GIB),
    "arc": intel("Intel(R) Arc(TM) A770 Graphics", 512, 15462 * MIB, 1024),
    "laptop": intel("Intel(R) Iris(R) Xe Graphics", 96, 16 * GIB * 94 // 100, 512, **LAPTOP),
    "radeon-laptop": radeon("gfx1103", 6, 32, 8 * GIB, **LAPTOP),
    "rusticl-gfx803": StandIn(
        "AMD Radeon RX 580 Series (radeonsi, polaris10, ACO, DRM 3.61)",
        0x1002, 36, 8 * GIB, 2 * GIB - 1, 1024, platform_name="rusticl",
    ),
    "h200": StandIn(
        "NVIDIA H200", 0x10DE, 132, 143156 * MIB, 35789 * MIB, 1024,
        "cl_nv_device_attribute_query", local_mem_size=49152, compute_capability_major_nv=9,
        host_memory=128 * GIB,
    ),
}  # fmt: skip


@dataclass
class Program:
    source: str
    options: list[str] = field(default_factory=list)
    kernels: list[str] = field(default_factory=list)
    """The names of the kernels that the search takes from the program."""

    def build(self, options):
        self.options = options

    def get_info(self, _):
        raise cl.Error("a stand-in makes no binary")


@dataclass(eq=False)
class Kernel:
    name: str
    values: dict[int, np.ndarray] = field(default_factory=dict)
    """The arguments that are not buffers, by position."""

    def set_arg(self, index, value):
        if isinstance(value, np.ndarray):
            self.values[index] = value


@dataclass(frozen=True)
class KernelRun:
    name: str
    work_items: int
    group: int
    values: dict[int, np.ndarray]


@dataclass
class Plan:
    """What a search has asked of the driver."""

    programs: list[Program] = field(default_factory=list)
    buffer_sizes: list[int] = field(default_factory=list)
    runs: list[KernelRun] = field(default_factory=list)
    search: Search | None = None


def event(nanoseconds=15_000_000):
    times = SimpleNamespace(start=0, end=nanoseconds)
    return SimpleNamespace(command_execution_status=COMPLETE, profile=times, wait=lambda: None)


@contextlib.contextmanager
def recording_driver(stand_in):
    """Replace pyopencl's calls while the block runs, and yield the `Plan` that they add to."""
    plan = Plan()

    def make_program(context, source):
        plan.programs.append(program := Program(source))
        return program

    def make_kernel(program, name):
        program.kernels.append(name)
        return Kernel(name)

    def make_buffer(context, flags, size=0, hostbuf=None):
        if size > stand_in.grants:
            raise cl.Error(cl._cl._ErrorRecord("clCreateBuffer", stand_in.refusal, ""))
        plan.buffer_sizes.append(size := size or memoryview(hostbuf).nbytes)
        return SimpleNamespace(size=size)

    def run(queue, kernel, work_items, group):
        plan.runs.append(KernelRun(kernel.name, *work_items, *group, dict(kernel.values)))
        return event()

    calls = {
        "Program": make_program,
        "Kernel": make_kernel,
        "Buffer": make_buffer,
        "CommandQueue": lambda *_, **__: mock.Mock(),
        "enqueue_nd_range_kernel": run,
        "enqueue_copy": lambda *_, **__: event(),
        "enqueue_fill_buffer": lambda *_: event(),
        "enqueue_map_buffer": lambda *given: (np.zeros(*given[-2:]), None),
    }
    host = mock.patch.object(hardware_module, "usable_memory", return_value=stand_in.host_memory)
    with mock.patch.multiple(cl, **calls), host:
        try:
            yield plan
        finally:
            # KawPow builds the next period's program in a thread, which must end first.
            kawpow._builder.submit(lambda: None).result()


class EmptyFile(np.ndarray):
    """Stands in for `numpy.memmap`, and gives as many zeros as the Heavy3 file has words."""

    def __new__(cls, *_):
        return np.broadcast_to(np.uint32(0), GIB // 4)


def plan(stand_in, algorithm, digest=False, **changes):
    """Open a search on a stand-in, run its first launch, and return what that asked of the driver.

    `algorithm` may be a name. With `digest`, one whole digest is computed too, which for some
    algorithms builds a further program. `changes` are made to the `Hardware`. Raises UsageError
    if the algorithm does not fit.
    """
    if isinstance(algorithm, str):
        algorithm = parse_algorithm(algorithm)
    family = family_of(algorithm)
    header, context = family.sample_header(b"plan"), SimpleNamespace(devices=[stand_in])
    typical = family.typical(algorithm)
    with recording_driver(stand_in) as found, mock.patch.object(np, "memmap", EmptyFile):
        hardware = replace(Hardware.of(stand_in), **changes)
        found.search = search = open_search(context, hardware, typical, np.zeros(1))
        work = Work(0, typical, header, range(search.lease_size), family.sample_target(2**30))
        next(search.launches(work))
        if digest:
            search.digest(header.data)
    return found
