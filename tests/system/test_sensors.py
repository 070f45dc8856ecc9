"""Tests the sensors on a fake sysfs, laid out as the kernel documents it, and a mocked NVML."""

import asyncio
import threading

import pynvml
import pytest

from poolclient.engine.thermal import PowerMeter, ThermalControl, check_sensors
from poolclient.events import DutyChanged
from poolclient.model.device import DeviceInfo, Reading
from poolclient.model.errors import UsageError
from poolclient.model.states import Limits
from poolclient.settings.schema import PowerSettings
from poolclient.system import sensors
from tests.systems import linux_only

needs_sysfs = linux_only("a PCI address has colons, which Windows allows in no file name")


def card(address, kind="gpu"):
    return DeviceInfo(0, kind, "card", "driver", 1, 1, pci_address=address)


def fail(code):
    def call(*arguments):
        raise pynvml.NVMLError(code)

    return call


@pytest.fixture(autouse=True)
def sysfs(tmp_path, monkeypatch):
    def write(folder, **files):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            (tmp_path / folder / name).write_text(f"{value}\n")

    monkeypatch.setattr(sensors, "SYSFS", tmp_path)
    monkeypatch.setattr(pynvml, "nvmlInit", fail(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND))
    yield write
    sensors._nvml_card.cache_clear()


@needs_sysfs
def test_a_card_is_found_by_its_pci_address_whatever_hwmon_calls_it(sysfs):
    sysfs(
        "bus/pci/devices/0000:03:00.0/hwmon/hwmon7", temp1_input=61000, power1_average=180 * 10**6
    )
    sysfs("bus/pci/devices/0000:0a:00.0/hwmon/hwmon0", temp1_input="", power1_input=5e6, pwm1=51)
    assert sensors.read_now(card("0000:03:00.0")) == Reading(temperature=61, power=180)
    assert sensors.read_now(card("0000:0a:00.0")) == Reading(fan=0.2)
    assert sensors.read_now(card("0000:ff:00.0")) == sensors.read_now(card(None)) == Reading()


HWMON = "bus/pci/devices/0000:03:00.0/hwmon/hwmon"
# The channels are those of the kernel's Documentation/ABI/testing/sysfs-driver-intel-*-hwmon and
# Documentation/gpu/amdgpu/thermal.rst. Files that must not be read hold other values.
LAYOUTS = {
    "amdgpu": (
        {"name": "amdgpu", "temp1_input": 61000, "temp2_input": 79000, "temp3_input": 70000}
        | {"power1_input": 180_000_000, "power1_cap": 255_000_000, "pwm1": 51, "fan1_input": 900},
        Reading(temperature=61, power=180, fan=0.2, fan_rpm=900),
    ),
    "i915 in Linux 6.2": (
        {"name": "i915", "energy1_input": 7_000_000, "power1_max": 190_000_000, "in0_input": 650},
        Reading(energy=7),
    ),
    "i915 in Linux 6.12": (
        {"name": "i915", "energy1_input": 7_000_000, "temp1_input": 55000, "fan1_input": 1450},
        Reading(temperature=55, energy=7, fan_rpm=1450),
    ),
    "xe with only the package's counter": (
        {"name": "xe", "energy2_input": 5_000_000, "temp2_input": 58000, "temp3_input": 72000},
        Reading(temperature=58, energy=5),
    ),
    "xe with the whole card's counter": (
        {"name": "xe", "energy1_input": 9_000_000, "energy2_input": 5_000_000, "fan1_input": 0},
        Reading(energy=9, fan_rpm=0),
    ),
    "xe when a read of the card's counter fails": (
        {"name": "xe", "energy1_input": "", "energy2_input": 5_000_000},
        Reading(),
    ),
}


@needs_sysfs
@pytest.mark.parametrize(("files", "reading"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_kernel_drivers_channels_are_read(sysfs, files, reading):
    sysfs(f"{HWMON}2", **files)
    assert sensors.read_now(card("0000:03:00.0")) == reading


@needs_sysfs
@pytest.mark.parametrize(("whole", "tile"), [(2, 3), (3, 2)])
def test_one_tiles_energy_is_not_taken_for_the_cards(sysfs, whole, tile):
    sysfs(f"{HWMON}{whole}", name="i915", energy1_input=9_000_000)
    sysfs(f"{HWMON}{tile}", name="i915_gt0", energy1_input=4_000_000)
    assert sensors.read_now(card("0000:03:00.0")) == Reading(energy=9)


@needs_sysfs
async def test_an_energy_counter_alone_gives_watts_and_allows_a_watt_target(sysfs):
    meter, arc = PowerMeter(), card("0000:03:00.0")
    sysfs(f"{HWMON}2", name="xe", energy2_input=1000 * 10**6)
    await check_sensors(PowerSettings(watts="100 W"), [arc])
    meter.add(sensors.read_now(arc), now=10)
    sysfs(f"{HWMON}2", energy2_input=1300 * 10**6)
    assert meter.add(sensors.read_now(arc), now=12) == (150, 300)


def test_with_neither_sysfs_nor_nvml_every_reading_is_empty():
    assert sensors.read_now(card("0000:03:00.0")) == Reading()
    assert sensors.read_now(card(None, "cpu")) == Reading()


def test_a_cpu_is_as_hot_as_its_hottest_socket(sysfs):
    for number, (name, degrees) in enumerate([("nvme", 90), ("k10temp", 55), ("k10temp", 66)]):
        sysfs(f"class/hwmon/hwmon{number}", name=name, temp1_input=1000 * degrees)
    assert sensors.read_now(card(None, "cpu")) == Reading(temperature=66)


def test_nvml_is_asked_by_address_and_what_it_lacks_is_unknown(monkeypatch):
    for name, call in {
        "Init": lambda: None,
        "DeviceGetHandleByPciBusId": {"0000:03:00.0": 250_000, "0000:0a:00.0": 90_000}.get,
        "DeviceGetTemperatureV": fail(pynvml.NVML_ERROR_FUNCTION_NOT_FOUND),
        "DeviceGetTemperature": lambda handle, sensor: 58,
        "DeviceGetPowerUsage": lambda handle: handle,
        "DeviceGetTotalEnergyConsumption": lambda handle: 4_000_000,
        "DeviceGetFanSpeed": fail(pynvml.NVML_ERROR_NOT_SUPPORTED),
    }.items():
        monkeypatch.setattr(pynvml, f"nvml{name}", call)
    assert sensors.read_now(card("0000:0a:00.0")) == Reading(58, 90, 4000, None)


async def test_a_driver_that_hangs_is_queried_once_and_gives_empty_readings(monkeypatch):
    asked, released = [], threading.Event()
    monkeypatch.setattr(sensors, "TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(sensors, "read_now", lambda device: asked.append(1) or released.wait())
    sensor = sensors.Sensor(card(None))
    assert [await sensor.read() for _ in range(5)] == [Reading()] * 5
    released.set()
    await asyncio.sleep(0.01)
    assert len(asked) <= 1


@needs_sysfs
async def test_a_card_that_grows_hot_is_rested_at_the_next_reading(sysfs, caplog):
    events = []
    thermal = ThermalControl(events.append)
    thermal.set_limits(Limits(temperature=80, hysteresis=10))
    thermal.use([card("0000:03:00.0")])
    for degrees in (70, 85, 75, 65):
        sysfs("bus/pci/devices/0000:03:00.0/hwmon/hwmon1", temp1_input=1000 * degrees)
        await thermal.sense()
    assert [event.duty for event in events if isinstance(event, DutyChanged)] == [1, 1, 0, 0, 1]
    assert caplog.text.count("at 85 °C, it rests") == 1


async def test_a_limit_without_a_sensor_is_refused_or_warned_of(caplog):
    with pytest.raises(UsageError, match=r"no power sensor.*--duty"):
        await check_sensors(PowerSettings(watts="300 W"), [card(None)])
    await check_sensors(PowerSettings(temperature_limit=80), [card(None)])
    assert "no temperature sensor" in caplog.text
