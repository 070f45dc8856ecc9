"""Lists the cards of a made-up sysfs, and of a made-up Windows registry."""

import contextlib
import ctypes
import importlib
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from poolclient import system
from poolclient.model.card import Card
from tests.systems import linux_only

needs_sysfs = linux_only("only Linux has sysfs")


@pytest.fixture
def linux(tmp_path, monkeypatch):
    cards = importlib.import_module("poolclient.system.linux.cards")
    monkeypatch.setattr(cards, "SYSFS", tmp_path / "sys")
    monkeypatch.setattr(cards, "DEV", tmp_path / "dev")
    return cards


def plug_in(linux, address, pci_class, vendor, device, driver=None, node=None):
    (folder := linux.SYSFS / "bus/pci/devices" / address).mkdir(parents=True)
    for name, value in {"class": pci_class, "vendor": vendor, "device": device}.items():
        (folder / name).write_text(f"0x{value}\n")
    if driver:
        (linux.SYSFS / "bus/pci/drivers" / driver).mkdir(parents=True, exist_ok=True)
        (folder / "driver").symlink_to(f"../../drivers/{driver}")
    if node:
        (folder / "drm" / node).mkdir(parents=True)


@needs_sysfs
def test_sysfs_gives_the_display_controllers_that_no_virtual_machine_has_taken(linux):
    assert linux.list_cards() == []
    plug_in(linux, "0000:01:00.0", "030200", "10de", "2335", "nvidia", "renderD128")
    plug_in(linux, "0000:03:00.0", "030000", "1002", "67df")
    plug_in(linux, "0000:03:00.1", "040300", "1002", "aaf0", "snd_hda_intel")
    plug_in(linux, "0000:04:00.0", "030000", "1002", "73bf", "vfio-pci")
    plug_in(linux, "0000:05:00.0", "030000", "", "")
    assert linux.list_cards() == [
        Card(0x10DE, 0x2335, "0000:01:00.0"),
        Card(0x1002, 0x67DF, "0000:03:00.0", has_kernel_driver=False),
    ]


@needs_sysfs
def test_device_files_that_are_forbidden_or_missing_are_noted(linux, monkeypatch):
    plug_in(linux, "0000:00:02.0", "030000", "8086", "9a49", "i915", "renderD128")
    plug_in(linux, "0000:03:00.0", "030000", "1002", "73bf", "amdgpu", "renderD129")
    (linux.SYSFS / "class/kfd/kfd").mkdir(parents=True)
    (linux.DEV / "dri").mkdir(parents=True)
    for node in ("renderD128", "renderD129"):
        (linux.DEV / "dri" / node).touch()
    # Permissions do not bind root, as whom the tests may run.
    monkeypatch.setattr(linux.os, "access", lambda path, mode: path.name != "renderD129")
    intel, radeon = linux.list_cards()
    assert intel == Card(0x8086, 0x9A49, "0000:00:02.0")
    assert radeon.forbidden_files == (f"{linux.DEV}/dri/renderD129",)
    assert radeon.missing_files == (f"{linux.DEV}/kfd",)


def display(vendor):
    return {"CompatibleIDs": [rf"PCI\VEN_{vendor}", r"PCI\CC_030000", r"PCI\CC_0300"]}


PCI_KEY = {
    "VEN_1002&DEV_73BF&SUBSYS_0E3A1002&REV_C1": {
        "6&1&0&00000008": display("1002"),
        "6&2&0&00000009": display("1002"),
    },
    "VEN_1002&DEV_AB28&SUBSYS_AB281002&REV_00": {
        "6&1&0&01000008": {"CompatibleIDs": [r"PCI\CC_040300", r"PCI\CC_0403"]}
    },
    "VEN_10DE&DEV_1B80&SUBSYS_119E10DE&REV_A1": {"sold": display("10DE")},
    "VEN_8086&DEV_9A49&SUBSYS_22D417AA&REV_01": {"3&1&0&10": {}},
}


def test_the_registry_gives_each_display_controller_that_is_present(monkeypatch):
    def open_key(root, path):
        key = {"SYSTEM": {"CurrentControlSet": {"Enum": {"PCI": PCI_KEY}}}}
        for name in path.split("\\"):
            key = key[name]
        return contextlib.nullcontext(key)

    def value(key, name):
        if name not in key:
            raise FileNotFoundError
        return key[name], 7

    def locate(node, instance, flags):
        is_present = instance.startswith("PCI\\VEN_") and not instance.endswith("sold")
        return 0 if is_present else 13  # CR_NO_SUCH_DEVNODE

    winreg = SimpleNamespace(
        HKEY_LOCAL_MACHINE=None,
        HKEYType=dict,
        OpenKey=open_key,
        QueryInfoKey=lambda key: (len(key), 0, 0),
        EnumKey=lambda key, index: list(key)[index],
        QueryValueEx=value,
    )
    libraries = SimpleNamespace(cfgmgr32=SimpleNamespace(CM_Locate_DevNodeW=locate))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "winreg", winreg)
        patch.setattr(sys, "platform", "win32")
        patch.setattr(ctypes, "windll", libraries, raising=False)
        module = runpy.run_path(str(Path(system.__file__).with_name("windows") / "cards.py"))
        cards = module["list_cards"]()
    assert cards == [Card(0x1002, 0x73BF)] * 2
