"""A GPU that no usable driver offers gets the cure for that card on that system."""

import argparse
import asyncio
from dataclasses import replace

import pytest

from poolclient.cli import devices as devices_command
from poolclient.devices import advice
from poolclient.devices.drivers import System, driver_for_cpu, driver_for_gpu, system_of
from poolclient.devices.process import choose_devices
from poolclient.model.card import Card, Generation, Vendor
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError, UsageError
from poolclient.settings.schema import DeviceSettings

# The ids are those of the PCI ID database.
RX_580, RX_6800, RX_9070 = (Card(0x1002, each, "0000:03:00.0") for each in (0x67DF, 0x73BF, 0x7550))
RADEON_780M = Card(0x1002, 0x15BF, "0000:c1:00.0")
UHD_620, IRIS_XE = (Card(0x8086, each, "0000:00:02.0") for each in (0x5917, 0x9A49))
ARC_A770, ARC_B580 = (Card(0x8086, each, "0000:03:00.0") for each in (0x56A0, 0xE20B))
GTX_1080, RTX_3060, RTX_5090 = (Card(0x10DE, n, "0000:01:00.0") for n in (0x1B80, 0x2503, 0x2B85))
CANNOT_MINE = {
    "ASPEED BMC": Card(0x1A03, 0x2000),
    "Matrox G200eR2 BMC": Card(0x102B, 0x0534),
    "ATI ES1000": Card(0x1002, 0x515E),
    "QEMU VGA": Card(0x1234, 0x1111),
    "VMware SVGA": Card(0x15AD, 0x0405),
    "Radeon HD 6450": Card(0x1002, 0x6779),
    "Intel HD 3000": Card(0x8086, 0x0126),
    "GeForce 210": Card(0x10DE, 0x0A65),
}
CPU = DeviceInfo(1, "cpu", "pthread", "Portable Computing Language 3.1", 8, 2**34)


def gpu(card, **more):
    identity = {"pci_address": card.pci_address, "vendor_id": card.vendor_id}
    return DeviceInfo(0, "gpu", "gfx1030", "Driver 1", 36, 2**34, **identity | more)


@pytest.fixture
def machine(monkeypatch):
    def have(*cards, system=System.DEBIAN_13):
        monkeypatch.setattr(advice, "list_cards", lambda: list(cards))
        monkeypatch.setattr(advice, "this_system", lambda: system)

    return have


@pytest.mark.parametrize(
    ("release", "system"),
    [
        ({"ID": "debian", "VERSION_ID": "12"}, System.DEBIAN_12),
        ({"ID": "debian", "VERSION_ID": "13"}, System.DEBIAN_13),
        ({"ID": "debian"}, System.OTHER),
        ({"ID": "ubuntu", "ID_LIKE": "debian", "VERSION_ID": "24.04"}, System.UBUNTU),
        ({"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}, System.UBUNTU),
        ({"ID": "fedora"}, System.FEDORA),
        ({"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, System.OTHER),
        ({"ID": "manjaro", "ID_LIKE": "arch"}, System.ARCH),
    ],
)
def test_a_distribution_is_recognised(release, system):
    assert system_of(release) is system


@pytest.mark.parametrize(
    ("card", "system", "words"),
    [
        (RX_580, System.DEBIAN_12, "upgrade to Debian 13"),
        (RX_580, System.DEBIAN_13, "apt install mesa-opencl-icd', and set RUSTICL_ENABLE=radeonsi"),
        (RX_580, System.ARCH, "pacman -S opencl-mesa"),
        (RX_580, System.OTHER, "rusticl, version 23.1 or later"),
        (RX_6800, System.DEBIAN_12, "amdgpu-install --usecase=opencl"),
        (RX_6800, System.DEBIAN_13, "apt install rocm-opencl-icd"),
        (RX_6800, System.FEDORA, "dnf install rocm-opencl"),
        (RX_6800, System.WINDOWS, "Adrenalin"),
        (RX_9070, System.DEBIAN_13, "RUSTICL_ENABLE=radeonsi"),
        (RADEON_780M, System.FEDORA, "dnf install mesa-libOpenCL"),
        (UHD_620, System.DEBIAN_12, "apt install intel-opencl-icd"),
        (UHD_620, System.DEBIAN_13, "RUSTICL_ENABLE=iris"),
        (IRIS_XE, System.UBUNTU, "apt install intel-opencl-icd"),
        (ARC_A770, System.DEBIAN_13, "intel/compute-runtime/releases"),
        (ARC_B580, System.UBUNTU, "ppa:kobuk-team/intel-graphics"),
        (GTX_1080, System.ARCH, "580 series"),
        (RTX_3060, System.DEBIAN_12, "nvidia-opencl-icd"),
        (RTX_5090, System.DEBIAN_13, "570 or later"),
    ],
)
def test_the_advice_suits_the_card_and_the_system(machine, card, system, words):
    machine(card, system=system)
    (line,) = advice.advise([card])
    assert words in line


@pytest.mark.parametrize("system", System)
def test_no_advice_is_missing_or_names_another_systems_package_manager(system):
    managers = {
        "apt install": (System.DEBIAN_12, System.DEBIAN_13, System.UBUNTU),
        "dnf install": (System.FEDORA,),
        "pacman": (System.ARCH,),
    }
    cures = [driver_for_gpu(Vendor.AMD, generation, system) for generation in Generation]
    for cure in (*cures, driver_for_cpu(system)):
        assert all(system in systems for name, systems in managers.items() if name in cure), cure


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ({"forbidden_files": ("/dev/kfd",)}, "may not open /dev/kfd, so run 'sudo usermod -aG"),
        ({"missing_files": ("/dev/kfd",)}, "there is no /dev/kfd, so if this is a container"),
        ({"has_kernel_driver": False}, "install a newer kernel"),
    ],
)
def test_what_hides_an_installed_driver_is_named_first(machine, trouble, words):
    machine()
    (line,) = advice.advise([replace(RX_6800, **trouble)])
    assert words in line
    assert line.endswith("; if that is not enough, run 'sudo apt install rocm-opencl-icd'")


@pytest.mark.parametrize("pools", [[()], [("cpu",), ()]])
def test_mining_on_the_cpu_for_want_of_a_driver_warns_once(machine, caplog, pools):
    machine(RX_6800, replace(RX_6800, pci_address="0000:04:00.0"))
    assert advice.select_with_advice([CPU], (), pools) == [CPU]
    assert caplog.messages == [
        "no usable OpenCL driver offers the AMD GPU [1002:73bf] at 0000:03:00.0 or "
        "the AMD GPU [1002:73bf] at 0000:04:00.0: run 'sudo apt install rocm-opencl-icd'"
    ]


@pytest.mark.parametrize(("selection", "pools"), [(("cpu",), [()]), ((1,), [()]), ((), [("cpu",)])])
def test_someone_who_chose_the_cpu_is_not_warned(machine, caplog, selection, pools):
    machine(RX_6800)
    assert advice.select_with_advice([CPU], selection, pools) == [CPU]
    assert caplog.messages == []


@pytest.mark.parametrize("card", CANNOT_MINE.values(), ids=CANNOT_MINE)
def test_a_display_that_could_never_mine_needs_no_driver(machine, card):
    machine(card)
    assert advice.cards_without_driver([CPU]) == []


@pytest.mark.parametrize(
    ("cards", "found", "warnings"),
    [
        pytest.param([IRIS_XE], [CPU], 1, id="an integrated GPU is all there is"),
        pytest.param([IRIS_XE, RTX_3060], [gpu(IRIS_XE)], 1, id="only the integrated GPU works"),
        pytest.param([IRIS_XE, ARC_A770], [gpu(IRIS_XE)], 1, id="the same, from one maker"),
        pytest.param([IRIS_XE, RTX_3060], [gpu(RTX_3060)], 0, id="only the discrete GPU works"),
        pytest.param([RX_6800], [gpu(RX_6800, opencl_c=(1, 1)), CPU], 1, id="Clover"),
        pytest.param([Card(0x1002, 0x73BF)], [gpu(RX_6800)], 0, id="Windows gives no address"),
        pytest.param(
            [RX_6800, replace(RX_6800, pci_address="0000:04:00.0")],
            [gpu(RX_6800)],
            0,
            id="a container has one of two cards",
        ),
    ],
)
def test_only_a_gpu_that_is_worth_a_driver_is_warned_of(machine, caplog, cards, found, warnings):
    machine(*cards)
    advice.select_with_advice(found, (), [()])
    assert len(caplog.messages) == warnings


def test_the_error_for_no_device_says_what_to_install(machine):
    machine(RX_580)
    with pytest.raises(FatalError) as raised:
        advice.select_with_advice([], (), [()])
    what, for_the_card, for_the_cpu = str(raised.value).splitlines()
    assert (what, raised.value.exit_status) == ("no OpenCL device was found", 1)
    assert "mesa-opencl-icd" in for_the_card
    assert "apt install pocl-opencl-icd" in for_the_cpu


def test_asking_for_a_kind_of_device_that_has_no_driver_says_what_to_install(machine):
    machine(RX_6800)
    with pytest.raises(UsageError, match=r"there is no GPU.*\n.*rocm-opencl-icd'$"):
        advice.select_with_advice([CPU], ("gpu",), [()])
    with pytest.raises(UsageError, match=r"no OpenCL driver for the CPU.*\n.*pocl-opencl-icd"):
        advice.select_with_advice([gpu(RX_6800)], ("cpu",), [()])


@pytest.mark.slow
async def test_choosing_among_the_real_devices_gives_the_advice(machine, caplog):
    machine(replace(RX_6800, pci_address="ffff:03:00.0"))
    await choose_devices(DeviceSettings())
    (warning,) = caplog.messages
    assert "rocm-opencl-icd" in warning


async def test_the_devices_command_shows_boards_and_advises(machine, monkeypatch, capsys, caplog):
    async def discover_devices():
        board = gpu(RX_6800, board="AMD Radeon RX 6800 XT")
        clover = replace(board, opencl_c=(1, 1), same_as=2)
        return clover, replace(board, number=1, same_as=2), replace(board, number=2)

    machine(IRIS_XE, RX_6800)
    monkeypatch.setattr(devices_command, "discover_devices", discover_devices)
    monkeypatch.setattr(devices_command, "start_logging", lambda to_stderr: None)
    assert await devices_command.main(argparse.Namespace(), asyncio.Event()) == 0
    _, *rows = capsys.readouterr().out.splitlines()
    assert all("AMD Radeon RX 6800 XT at 0000:03:00.0" in row for row in rows)
    uses = [row.split("  ")[-1] for row in rows]
    assert uses == ["unusable: OpenCL C 1.1", "same as 2", "default"]
    (warning,) = caplog.messages
    assert "the Intel GPU [8086:9a49] at 0000:00:02.0" in warning
