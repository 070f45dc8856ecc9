"""Lists stand-ins for cards under real drivers' names, and checks which of them are chosen."""

import ctypes
import struct
from dataclasses import dataclass, field
from types import SimpleNamespace

import pyopencl as cl
import pytest

from poolclient.model.card import Card
from poolclient.model.device import select_devices
from poolclient.opencl import discovery
from poolclient.system import icd

AMD, INTEL, NVIDIA = 0x1002, 0x8086, 0x10DE
ROCM, NEO = "AMD Accelerated Parallel Processing", "Intel(R) OpenCL Graphics"
POCL, CUDA = "Portable Computing Language", "NVIDIA CUDA"
RX_6800 = "AMD Radeon RX 6800 XT"
RX_6800_IN_MESA = f"{RX_6800} (radeonsi, navi21, LLVM 19.1.7, DRM 3.61, 6.12.9-amd64)"
CL_DEVICE_PCI_BUS_INFO_KHR, CL_INVALID_VALUE = 0x410F, -30


@dataclass(eq=False)
class Platform:
    name: str
    devices: list = field(default_factory=list)

    def get_devices(self, types):
        return self.devices


class Device(SimpleNamespace):
    def __getattr__(self, name):
        raise cl.Error(f"this driver does not know {name}")


def device(name, vendor_id=0, **more):
    usual = {"type": cl.device_type.GPU, "extensions": "", "opencl_c_version": "OpenCL C 1.2 "}
    sizes = {"max_compute_units": 36, "global_mem_size": 2**33, "driver_version": "1"}
    return Device(name=name, vendor_id=vendor_id, **usual | sizes | more)


def cpu(name):
    return device(name, type=cl.device_type.CPU)


def under_rocm(bus, board=RX_6800):
    place = SimpleNamespace(bus=bus, device=0, function=0)
    extensions = "cl_amd_device_attribute_query"
    return device("gfx1030", AMD, extensions=extensions, topology_amd=place, board_name_amd=board)


def with_bus_info(name, vendor_id, address):
    """Make a device whose handle is laid out as cl_khr_icd says. With no address, asking fails."""

    @icd.GetDeviceInfo
    def get_device_info(handle, parameter, size, value, size_returned):
        if address is None or (parameter, size) != (CL_DEVICE_PCI_BUS_INFO_KHR, 16):
            return CL_INVALID_VALUE
        ctypes.memmove(value, struct.pack("4I", *address), size)
        return 0

    table = (icd.GetDeviceInfo * 4)()
    table[3] = get_device_info
    handle = ctypes.pointer(table)
    more = {"int_ptr": ctypes.addressof(handle), "keep_alive": handle}
    return device(name, vendor_id, extensions="cl_khr_pci_bus_info", **more)


def radeon_under_rusticl(bus, domain=0, name=RX_6800_IN_MESA):
    return with_bus_info(name, AMD, (domain, bus, 0, 0))


def radeon_under_clover():
    name = f"{RX_6800} (navi21, LLVM 15.0.6, DRM 3.49, 6.1.0-13-amd64)"
    return device(name, AMD, opencl_c_version="OpenCL C 1.1 ")


@pytest.fixture
def discover(monkeypatch):
    """Return a function that lists some platforms, each given as its name and its devices."""

    def list_devices(*drivers, cards=()):
        platforms = [Platform(name, devices) for name, *devices in drivers]
        for platform in platforms:
            for each in platform.devices:
                each.platform = platform
        monkeypatch.setattr(cl, "get_platforms", lambda: platforms)
        monkeypatch.setattr(discovery, "list_cards", lambda: list(cards))
        found = discovery.discover()
        assert all(info.name == handle.name for info, handle in found)
        return [info for info, _ in found]

    return list_devices


def defaults(found):
    return [each.number for each in select_devices(found, ())]


def same_as(found):
    return [each.same_as for each in found]


def test_a_radeon_under_three_drivers_keeps_its_numbers_and_mines_once_through_rocm(discover):
    found = discover(
        (POCL, cpu("pthread")),
        ("Clover", radeon_under_clover()),
        ("rusticl", radeon_under_rusticl(3)),
        (ROCM, under_rocm(3)),
    )
    assert [each.driver for each in found] == ["Clover 1", "rusticl 1", f"{ROCM} 1", f"{POCL} 1"]
    assert [each.name for each in found[1:3]] == [RX_6800_IN_MESA, "gfx1030"]
    assert [each.board for each in found] == [RX_6800, RX_6800, RX_6800, "pthread"]
    assert same_as(found) == [2, 2, None, None]
    assert defaults(found) == [2]


def test_two_identical_cards_stay_two_and_are_paired_by_address(discover):
    found = discover(
        ("rusticl", radeon_under_rusticl(0xC3), radeon_under_rusticl(3)),
        (ROCM, under_rocm(3), under_rocm(0xC3 - 256)),
    )
    assert same_as(found) == [3, 2, None, None]
    assert defaults(found) == [2, 3]


def test_two_identical_cards_stay_two_when_a_driver_gives_no_address(discover):
    found = discover(
        ("OpenCLOn12", device(RX_6800, AMD), device(RX_6800, AMD)),
        (ROCM, under_rocm(3), under_rocm(4)),
    )
    assert same_as(found) == [2, 3, None, None]


def test_the_twin_of_a_card_that_the_better_driver_hides_still_mines(discover):
    found = discover(
        ("rusticl", radeon_under_rusticl(3), radeon_under_rusticl(4)), (ROCM, under_rocm(4))
    )
    assert defaults(found) == [0, 2]


def test_two_tiles_at_one_address_stay_two(discover):
    tiles = (with_bus_info("Intel(R) Data Center GPU", INTEL, (0, 3, 0, 0)) for _ in range(2))
    assert defaults(discover((NEO, *tiles))) == [0, 1]


def test_a_card_that_two_copies_of_one_driver_list_mines_once(discover):
    assert defaults(discover((ROCM, under_rocm(3)), (ROCM, under_rocm(3)))) == [0]


def test_mesas_native_driver_is_preferred_to_its_driver_for_vulkan(discover):
    zink = radeon_under_rusticl(3, name=f"zink Vulkan 1.4({RX_6800} (RADV NAVI21) (MESA_RADV))")
    found = discover(("rusticl", zink, radeon_under_rusticl(3)))
    assert (found[0].board, defaults(found)) == (RX_6800, [1])


def test_a_laptop_mines_once_on_each_of_its_gpus(discover):
    place = {"pci_domain_id_nv": 0, "pci_bus_id_nv": 1, "pci_slot_id_nv": 0}
    name = "NVIDIA GeForce RTX 4060 Laptop GPU"
    found = discover(
        (POCL, device(name, NVIDIA), cpu("pthread")),
        ("rusticl", device("Mesa Intel(R) Xe Graphics (TGL GT2)", INTEL)),
        (CUDA, device(name, NVIDIA, extensions="cl_nv_device_attribute_query", **place)),
        (NEO, with_bus_info("Intel(R) Iris(R) Xe Graphics [0x9a49]", INTEL, (0, 0, 2, 0))),
        cards=[Card(INTEL, 0x9A49, "0000:00:02.0"), Card(NVIDIA, 0x28A0, "0000:01:00.0")],
    )
    assert [each.pci_address for each in found[:3]] == [
        "0000:00:02.0",
        "0000:01:00.0",
        "0000:00:02.0",
    ]
    assert same_as(found) == [2, None, None, 1, None]
    assert defaults(found) == [1, 2]


def test_the_cpu_mines_once_through_pocl_or_else_through_its_makers_driver(discover):
    others = ("rusticl", cpu("llvmpipe (LLVM 15.0.6, 256 bits)")), ("Intel(R) OpenCL", cpu("Xeon"))
    assert same_as(discover(*others, (POCL, cpu("pthread")))) == [None, 0, 0]
    assert defaults(discover(*others)) == [1]


def test_clover_is_never_the_default(discover):
    assert defaults(discover(("Clover", radeon_under_clover()), (POCL, cpu("pthread")))) == [1]


def test_the_domain_comes_from_the_driver_or_else_from_the_machines_cards(discover):
    cards = [Card(AMD, 0x73BF, "0000:04:00.0"), Card(AMD, 0x73BF, "10000:e1:00.0")]
    found = discover(
        ("rusticl", radeon_under_rusticl(0xE1, domain=0x10000)),
        (ROCM, under_rocm(0xE1 - 256)),
        cards=cards,
    )
    assert [each.pci_address for each in found] == ["10000:e1:00.0"] * 2


def test_an_address_that_could_be_either_of_two_cards_is_unknown(discover):
    cards = [Card(AMD, 0x73BF, f"000{domain}:00:00.0") for domain in (1, 2)]
    found = discover(
        (ROCM, under_rocm(0), under_rocm(0)),
        ("rusticl", *(with_bus_info(RX_6800_IN_MESA, AMD, None) for _ in cards)),
        cards=cards,
    )
    assert [each.pci_address for each in found] == [None] * 4
    assert defaults(found) == [0, 1]


@pytest.mark.parametrize(
    ("platform", "name", "board"),
    [
        ("rusticl", "Mesa Intel(R) Arc(tm) A770 Graphics (DG2)", "Intel(R) Arc(tm) A770 Graphics"),
        ("rusticl", "llvmpipe (LLVM 15.0.6, 256 bits)", "llvmpipe"),
        ("Clover", "AMD Radeon (TM) RX 480 (polaris10, DRM 3.49)", "AMD Radeon (TM) RX 480"),
        (CUDA, "NVIDIA TITAN X (Pascal)", "NVIDIA TITAN X (Pascal)"),
    ],
)
def test_only_mesas_names_are_shortened(discover, platform, name, board):
    (found,) = discover((platform, device(name)))
    assert (found.name, found.board) == (name, board)


def test_a_radeon_with_no_board_name_is_shown_by_its_chip(discover):
    assert discover((ROCM, under_rocm(3, board="")))[0].board == "gfx1030"


def test_a_driver_with_an_empty_table_of_functions_is_not_called():
    handle = ctypes.pointer((ctypes.c_void_p * 4)())
    assert icd.device_info(ctypes.addressof(handle), CL_DEVICE_PCI_BUS_INFO_KHR, 16) is None


def test_a_real_driver_gives_the_same_answer_through_its_table_as_through_pyopencl(context):
    (real,) = context.devices
    answer = icd.device_info(real.int_ptr, cl.device_info.GLOBAL_MEM_SIZE, 8)
    assert struct.unpack("Q", answer) == (real.global_mem_size,)
    assert icd.device_info(real.int_ptr, cl.device_info.GLOBAL_MEM_SIZE, 1) is None
