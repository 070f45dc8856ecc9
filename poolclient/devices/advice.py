"""Chooses the devices, and says what to do about each GPU that no usable driver offers."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence

from poolclient.devices.drivers import System, driver_for_cpu, driver_for_gpu, this_system
from poolclient.model.card import Card, Generation, Vendor
from poolclient.model.device import DeviceInfo, Selection, select_for_pools
from poolclient.model.errors import FatalError
from poolclient.system.cards import list_cards

log = logging.getLogger(__name__)


def select_with_advice(
    found: Sequence[DeviceInfo], selection: Selection, pools: Collection[Selection]
) -> list[DeviceInfo]:
    """Select as `select_for_pools` does, and warn of GPUs that are wanted but have no driver.

    If the selection fails, the error says what to install.
    """
    asked = [selection] if selection else pools
    try:
        chosen = select_for_pools(found, selection, pools)
    except FatalError as error:
        raise with_advice(error, found, wants_cpu=any("cpu" in each for each in asked)) from None

    if any(not each or "gpu" in each for each in asked):
        cards = cards_without_driver(found)
        if any(device.kind == "gpu" for device in chosen):
            # An integrated GPU adds too little to a working card to be worth a warning.
            cards = [card for card in cards if not card.is_integrated]
        for line in advise(cards):
            log.warning("%s", line)
    return chosen


def with_advice(
    error: FatalError, found: Sequence[DeviceInfo], wants_cpu: bool = False
) -> FatalError:
    """Return a failed selection's error, with a line added for each driver that would help."""
    usable = {device.kind for device in found if device.is_usable}
    lines = advise(cards_without_driver(found))
    if not usable and not lines:
        lines.append("no GPU was recognised; if there is one, install its maker's OpenCL driver")
    if not usable or (wants_cpu and "cpu" not in usable):
        lines.append(f"to mine on the CPU, {driver_for_cpu(this_system())}")
    return type(error)("\n".join([str(error), *lines]))


def cards_without_driver(found: Sequence[DeviceInfo]) -> list[Card]:
    """Return the machine's GPUs that could mine, but that no usable driver offers.

    A card is left out if a similar one works. The driver is then installed, and the card is hidden
    on purpose, as it is by a container that was given only some of the cards.
    """

    def sort_of(card: Card) -> object:
        return card.generation, card.is_integrated

    gpus = [device for device in found if device.kind == "gpu" and device.is_usable]
    cards = [card for card in list_cards() if card.generation]
    working = {sort_of(card) for card in cards if any(_may_be(card, gpu) for gpu in gpus)}
    return [card for card in cards if sort_of(card) not in working]


def _may_be(card: Card, gpu: DeviceInfo) -> bool:
    if card.pci_address and gpu.pci_address:
        return card.pci_address == gpu.pci_address
    return card.vendor_id == gpu.vendor_id


def advise(cards: Sequence[Card]) -> list[str]:
    """Return a line for each cure, which names the cards that need it."""
    system, needing = this_system(), defaultdict[str, list[str]](list)
    for card in cards:
        if card.generation:
            needing[_cure(card, card.generation, system)].append(_describe(card))
    return [
        f"no usable OpenCL driver offers {' or '.join(names)}: {cure}"
        for cure, names in needing.items()
    ]


def _cure(card: Card, generation: Generation, system: System) -> str:
    install = driver_for_gpu(Vendor(card.vendor_id), generation, system)
    if card.forbidden_files:
        obstacle = (
            f"this user may not open {' or '.join(card.forbidden_files)}, "
            "so run 'sudo usermod -aG render $USER' and log in again"
        )
    elif card.missing_files:
        obstacle = (
            f"there is no {' or '.join(card.missing_files)}, "
            "so if this is a container, pass the card in with --device"
        )
    elif not card.has_kernel_driver and card.vendor_id != Vendor.NVIDIA:
        obstacle = "Linux has loaded no driver for it, so install a newer kernel and its firmware"
    else:
        return install
    # Behind any of these obstacles, an installed driver looks the same as a missing one.
    return f"{obstacle}; if that is not enough, {install}"


def _describe(card: Card) -> str:
    ids = f"{card.vendor_id:04x}:{card.device_id:04x}"
    place = f" at {card.pci_address}" if card.pci_address else ""
    return f"the {Vendor(card.vendor_id).name} GPU [{ids}]{place}"
