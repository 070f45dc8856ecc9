"""Lists the display controllers that Windows knows.

They are read from the PCI bus's key, and not from the display class's. In that key, a card that
lacks its maker's driver is "Microsoft Basic Display Adapter", and has no vendor id.
"""

import contextlib
import ctypes
import re
import sys
import winreg
from collections.abc import Iterator

from poolclient.model.card import Card

assert sys.platform == "win32"

DEVICES = r"SYSTEM\CurrentControlSet\Enum"
IDS = re.compile(r"VEN_([0-9A-F]{4})&DEV_([0-9A-F]{4})", re.IGNORECASE)
DISPLAY_CLASS = r"PCI\CC_03"
CR_SUCCESS = 0


def list_cards() -> list[Card]:
    return [
        Card(int(ids[1], 16), int(ids[2], 16))
        for model in _subkeys("PCI")
        if (ids := IDS.search(model))
        for instance in _subkeys(model)
        if _is_display(instance) and _is_present(instance)
    ]


def _subkeys(path: str) -> Iterator[str]:
    with contextlib.suppress(OSError), _open(path) as key:
        count, _, _ = winreg.QueryInfoKey(key)
        for index in range(count):
            yield rf"{path}\{winreg.EnumKey(key, index)}"


def _is_display(instance: str) -> bool:
    with contextlib.suppress(OSError), _open(instance) as key:
        compatible, _ = winreg.QueryValueEx(key, "CompatibleIDs")
        return any(each.upper().startswith(DISPLAY_CLASS) for each in compatible)
    return False


def _is_present(instance: str) -> bool:
    """Tell whether a device is in the machine. The registry also keeps those that once were."""
    node = ctypes.c_uint32()
    status: int = ctypes.windll.cfgmgr32.CM_Locate_DevNodeW(ctypes.byref(node), instance, 0)
    return status == CR_SUCCESS


def _open(path: str) -> winreg.HKEYType:
    return winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, rf"{DEVICES}\{path}")
