import pytest

from poolclient.devices.watchdog import Faults, Watchdog
from poolclient.model.errors import FatalError


class Device:
    def __init__(self, **options):
        self.now, self.watchdog = 0, Watchdog(0, **options)

    def spend(self, seconds, rate=None, preparing=False, mining=True, step=1):
        for _ in range(seconds // step):
            self.now += step
            if rate is not None:
                self.watchdog.alive(rate)
            self.watchdog.look(self.now, preparing, 0 if preparing else mining)
        return self


def test_a_device_that_stops_finishing_launches_is_a_fault_after_20_s():
    device = Device().spend(5, rate=100).spend(18)
    with pytest.raises(FatalError, match="frozen for 20 s"):
        device.spend(1)


def test_a_card_far_below_its_own_norm_is_a_fault():
    device = Device().spend(100, rate=66e6).spend(20, rate=2e6).spend(100, rate=66e6)
    with pytest.raises(FatalError, match=r"slowed from 66\.00 MH/s to 2\.00 MH/s"):
        device.spend(40, rate=2e6)


def test_a_cpu_that_yields_to_other_programs_is_no_fault_until_it_stops():
    device = Device(may_slow_down=True).spend(100, rate=66e6).spend(100, rate=2e6)
    with pytest.raises(FatalError, match="frozen"):
        device.spend(20)


def test_a_pause_a_stopped_daemon_half_speed_and_a_slower_algorithm_are_no_fault():
    device = Device().spend(100, rate=1000).spend(3600, mining=False).spend(3600, step=3600)
    device.spend(200, rate=500).watchdog.begin()
    assert device.spend(200, rate=1).now == 7700


def test_a_long_build_is_no_fault_while_it_computes_but_it_must_end():
    device = Device().spend(599, rate=0, preparing=True)
    with pytest.raises(FatalError, match="not ready after 600 s"):
        device.spend(1, rate=0, preparing=True)


def test_rare_wrong_hashes_are_borne_and_three_close_together_are_a_fault():
    device = Device()
    for n in range(100):
        device.watchdog.checked(n % 15 != 0)
        device.spend(1, rate=1)
    device.watchdog.checked(False)
    with pytest.raises(FatalError, match="3 of its last 30 hashes were wrong"):
        device.spend(1, rate=1)


def test_faults_are_counted_over_ten_minutes():
    faults = Faults()
    assert [faults.add(now) for now in (0, 1, 2, 3, 600, 600.5)] == [1, 2, 3, 4, 4, 5]


def test_a_device_under_a_small_duty_is_neither_frozen_nor_slow():
    device = Device().spend(100, rate=1000)
    for _ in range(100):
        device.spend(29, mining=0.01).spend(1, rate=300, mining=0.01)
    assert device.spend(100, rate=1000).now == 3200
