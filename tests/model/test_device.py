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
    with pytest.raises(UsageError, match=r"there is no GPU; the devices are 3 \(cpu"):
        select_devices(FOUND[3:], ("gpu",))


def test_no_device_is_a_failure_and_not_a_wrong_setting():
    with pytest.raises(FatalError, match="no OpenCL device was found") as raised:
        select_devices([], ())
    assert raised.value.exit_status == 1


CLOVER = DeviceInfo(0, "gpu", "RX 580", "Clover 22.3.6", 1, 1, opencl_c=(1, 1))


def test_a_driver_that_is_too_old_is_passed_over():
    assert select_devices([CLOVER, FOUND[1], FOUND[3]], ("gpu",)) == [FOUND[1]]
    assert select_devices([CLOVER, FOUND[3]], ()) == [FOUND[3]]


@pytest.mark.parametrize(
    ("found", "selection", "status"),
    [([CLOVER], (), 1), ([CLOVER, FOUND[3]], (0,), 2), ([CLOVER, FOUND[3]], ("gpu",), 2)],
)
def test_a_driver_that_is_too_old_is_refused_in_plain_words(found, selection, status):
    with pytest.raises(FatalError) as raised:
        select_devices(found, selection)
    assert raised.value.exit_status == status
    assert str(raised.value) == (
        "device 0 (RX 580) cannot mine, because its driver, Clover 22.3.6, "
        "has only OpenCL C 1.1 and the kernels need 1.2"
    )
