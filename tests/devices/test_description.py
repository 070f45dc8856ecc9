from dataclasses import replace

import pytest

from poolclient.devices.worker.description import describe_device
from poolclient.opencl.hardware import Hardware
from tests.opencl.stand_ins import STAND_INS


class Watched:
    """Notes which of a device's properties are read."""

    def __init__(self, device):
        self._device, self.read = device, set()

    def __getattr__(self, name):
        self.read.add(name)
        return getattr(self._device, name)


@pytest.mark.parametrize("card", ["gfx803", "laptop", "h200"])
def test_every_property_that_a_plan_depends_on_is_described(card):
    Hardware.of(device := Watched(STAND_INS[card]))
    limits, _ = describe_device(STAND_INS[card]).sections.values()
    # The platforms have a description of their own.
    assert device.read - {"platform"} <= {name for name in limits if limits[name] != "unknown"}


def test_a_card_is_described_with_its_limits_and_its_plan():
    limits, plan = describe_device(STAND_INS["gfx803"]).sections.values()
    assert (limits["vendor_id"], limits["global_mem_size"]) == ("0x1002", "8589934592 (8 GiB)")
    assert (limits["max_clock_frequency"], plan["group"]) == ("unknown", "64")


def test_the_limits_are_described_even_if_no_plan_can_be_made_from_them():
    broken = replace(STAND_INS["gfx803"], global_mem_size=None)
    limits, plan = describe_device(broken).sections.values()
    assert (limits["max_compute_units"], "TypeError" in plan["error"]) == ("36", True)
