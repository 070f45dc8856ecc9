"""Tests faults that no real device gives on request, with a simulated device process."""

import asyncio
import contextlib

import pytest

from poolclient.algorithms.common.opencl.romix_layout import plan_layout
from poolclient.devices import feeder, messages, selftest, supervisor
from poolclient.engine import measure
from poolclient.engine.rig import Rig
from poolclient.events import Assignment, DeviceFault, DeviceReport, ShareFound
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.job import Hit, Work
from poolclient.model.target import Target
from poolclient.opencl.buffers import take_what_is_free
from poolclient.opencl.hardware import Hardware
from poolclient.settings.tuning import TuningSettings
from tests.builders import SHA256D, Counting, make_job
from tests.programs import until


class PlayedProcess:
    """A simulated device process, whose fault is chosen by the device's name."""

    pid = 0
    cured = False

    def __init__(self):
        self._reports = asyncio.Queue()

    def send(self, command):
        match command:
            case messages.Open(info):
                self._flaw = "sound" if self.cured else info.name
            case messages.Prepare(algorithm):
                found = selftest.answer(selftest.self_test_work(algorithm))
                self._reports.put_nowait(messages.Ready(found * (self._flaw != "blind"), 256, ""))
            case Work(serial):
                nonces = command.nonces[:8] if self._flaw == "wrong" else selftest.answer(command)
                self._reports.put_nowait(
                    messages.Progress(serial, 256, 1, tuple(map(Hit, nonces)), 0, 256)
                )
                self._reports.put_nowait(messages.Finished(serial))

    async def receive(self):
        await asyncio.sleep(0.005)
        if self._flaw in ("out of memory", "unkillable", "too small"):
            raise (UsageError if self._flaw == "too small" else FatalError)(self._flaw)
        return await self._reports.get()

    async def kill(self):
        await asyncio.sleep(0.005)
        return self._flaw != "unkillable"


class Seen:
    """Holds what the events have said about one device."""

    state, error, faults = None, None, 0


@pytest.fixture
def rig_of(monkeypatch):
    def rig_of(*flaws):
        def hear(event):
            match event:
                case DeviceReport(number, state, error):
                    seen[number].state, seen[number].error = state, error
                case DeviceFault(number):
                    seen[number].faults += 1
                case ShareFound(share):
                    shares.append(share)

        devices = [DeviceInfo(n, "gpu", flaw, "", 1, 1) for n, flaw in enumerate(flaws)]
        seen, shares, rig = [Seen() for _ in flaws], [], Rig(hear)
        rig.use(devices, None, TuningSettings())
        job = make_job(template=Counting(count=10**6), target=Target(2**248 - 1))
        for device in devices:
            rig.handle(Assignment(device.number, SHA256D, job))
        return rig, seen, shares

    monkeypatch.setattr(
        supervisor, "device_process", lambda _: contextlib.nullcontext(PlayedProcess())
    )
    monkeypatch.setattr(supervisor, "RESTART_SECONDS", 0)
    monkeypatch.setattr(feeder, "LOOK_SECONDS", 0.01)
    return rig_of


@pytest.mark.parametrize(
    ("flaw", "faults", "reason"),
    [
        ("wrong", 5, "hashes were wrong"),
        ("blind", 5, "failed its sha256d self-test"),
        ("out of memory", 5, "out of memory"),
        ("unkillable", 1, "cannot be killed"),
    ],
)
async def test_a_bad_device_is_quarantined_and_the_rest_go_on(rig_of, flaw, faults, reason):
    rig, (bad, good), shares = rig_of(flaw, "sound")
    running = asyncio.create_task(rig.run())
    await until(lambda: bad.state == "failed")
    so_far = len(shares)
    await until(lambda: any(share.device == 1 for share in shares[so_far:]))
    running.cancel()
    await asyncio.wait([running])
    assert (bad.faults, good.faults) == (faults, 0)
    assert bad.error.startswith("quarantined")
    assert reason in bad.error
    assert all(share.digest[31] == 0 for share in shares)


async def test_a_quarantined_device_is_tried_again_and_mines_once_it_is_well(rig_of, monkeypatch):
    monkeypatch.setattr(supervisor, "QUARANTINE_SECONDS", 0.2)
    rig, (bad, _), shares = rig_of("out of memory", "sound")
    running = asyncio.create_task(rig.run())
    await until(lambda: bad.faults > 5)
    assert not any(share.device == 0 for share in shares)
    monkeypatch.setattr(PlayedProcess, "cured", True)
    await until(lambda: any(share.device == 0 for share in shares))
    assert (bad.state, bad.error) == ("mining", None)
    running.cancel()
    await asyncio.wait([running])


@pytest.mark.usefixtures("rig_of")
@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize(("flaw", "status"), [("too small", 2), ("out of memory", 1)])
async def test_a_measurement_fails_alike_whenever_it_looks(monkeypatch, stored, flaw, status):
    monkeypatch.setattr(measure, "LOOK_SECONDS", 0)
    device = DeviceInfo(0, "gpu", flaw, "", 1, 1)
    with pytest.raises(FatalError, match=flaw) as ending:
        await measure.measure([device], None, TuningSettings(stored=stored), SHA256D, 1)
    assert ending.value.exit_status == status


@pytest.mark.parametrize(("flaws", "status"), [(["too small", "blind"], 1), (["too small"], 2)])
async def test_with_no_device_left_it_exits_so_that_the_service_manager_acts(rig_of, flaws, status):
    with pytest.raises(FatalError, match="it cannot mine sha256d: too small") as ending:
        await rig_of(*flaws)[0].run()
    assert ending.value.exit_status == status


def test_memory_that_others_hold_is_a_passing_fault_and_not_a_wrong_setting():
    def refuse(layout):
        raise MemoryError

    hardware = Hardware(8, group=32, lanes=1, memory=2**32, largest_buffer=2**30)
    with pytest.raises(FatalError, match="out of memory") as ending:
        take_what_is_free(hardware, lambda hardware: plan_layout(hardware, 1024), refuse)
    assert ending.value.exit_status == 1
