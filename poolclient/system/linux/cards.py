"""Lists the display controllers on the PCI bus, from sysfs."""

import contextlib
import os
from pathlib import Path

from poolclient.model.card import Card, Vendor

SYSFS, DEV = Path("/sys"), Path("/dev")
DISPLAY_CLASS = "0x03"
PASSTHROUGH_DRIVERS = ("vfio-pci", "pci-stub")


def list_cards() -> list[Card]:
    """List the display controllers, except those that are kept for a virtual machine."""
    cards = []
    for folder in sorted((SYSFS / "bus/pci/devices").glob("*")):
        with contextlib.suppress(OSError, ValueError):  # The device may have been unplugged.
            is_display = (folder / "class").read_text().startswith(DISPLAY_CLASS)
            if is_display and (folder / "driver").resolve().name not in PASSTHROUGH_DRIVERS:
                cards.append(_card(folder))
    return cards


def _card(folder: Path) -> Card:
    vendor_id = int((folder / "vendor").read_text(), 16)
    files = _device_files(folder, vendor_id)
    present = [file for file in files if file.exists()]
    return Card(
        vendor_id=vendor_id,
        device_id=int((folder / "device").read_text(), 16),
        pci_address=folder.name,
        has_kernel_driver=(folder / "driver").exists(),
        forbidden_files=tuple(str(f) for f in present if not os.access(f, os.R_OK | os.W_OK)),
        missing_files=tuple(str(file) for file in files if file not in present),
    )


def _device_files(folder: Path, vendor_id: int) -> list[Path]:
    """Return the files in /dev through which OpenCL reaches a card."""
    if vendor_id == Vendor.NVIDIA:
        return []  # NVIDIA's driver makes its own files when it needs them, open to every user.
    files = [DEV / "dri" / node.name for node in folder.glob("drm/renderD*")]
    if files and vendor_id == Vendor.AMD and (SYSFS / "class/kfd/kfd").exists():
        files.append(DEV / "kfd")
    return files
