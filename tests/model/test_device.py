import pytest

from poolclient.model.device import DeviceInfo, select_devices
from poolclient.model.errors import FatalError, UsageError

KINDS = [("gpu", None), ("gpu", None), ("gpu", 0), ("cpu", None), ("cpu", 3)]
FOUND = [DeviceInfo(n, kind, "x", "y", 1, 1, same_as=twin) for n, (kind, twin) in enumerate(KINDS)]


@pytest.mark.parametrize(
    ("found", "selection", "numbers"),
    [
        (FOUND, (), [0, 1]),
        (FOUND[3:], (), [3]),
        (FOUND, ("cpu", "gpu", 1), [0, 1, 3]),
        (FOUND, (4, 2), [2, 4]),
    ],
)
def test_a_selection_takes_each_piece_of_hardware_once(found, selection, numbers):
    assert [device.number for device in select_devices(found, selection)] == numbers


def test_a_missing_device_is_named_with_those_that_exist():
    with pytest.raises(UsageError, match=r"no device 'gpu'; the devices are 3 \(cpu"):
        select_devices(FOUND[3:], ("gpu",))


def test_the_error_for_no_device_says_what_to_install():
    with pytest.raises(FatalError, match="apt install pocl-opencl-icd"):
        select_devices([], ())
