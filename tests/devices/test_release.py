"""Tests that a device gives its memory back in a long pause, by ending its process."""

import asyncio
import contextlib
from types import SimpleNamespace

import psutil
import pytest

from poolclient.devices import feeder, messages, release, selftest, supervisor
from poolclient.engine.rig import Rig
from poolclient.events import Assignment, DeviceFault, DeviceReport, LimitsChanged
from poolclient.model.device import Reading
from poolclient.model.errors import UsageError
from poolclient.model.job import Work
from poolclient.model.states import Limits
from poolclient.settings.given import Given
from poolclient.settings.load import load_settings
from poolclient.settings.tuning import TuningSettings
from poolclient.system.sensors import Sensor
from poolclient.tasks import end_all
from tests.builders import CARD, SHA256D, make_job
from tests.programs import until
from tests.test_swarm import strict_pool


class PlayedProcess:
    """A device process that passes its self-test, and then reports only what a test gives it."""

    pid = 0

    def __init__(self):
        self.reports, self.works, self.is_alive = asyncio.Queue(), [], True

    def send(self, command):
        if isinstance(command, messages.Prepare):
            found = selftest.answer(selftest.self_test_work(command.algorithm))
            self.reports.put_nowait(messages.Ready(found, 256, ""))
        elif isinstance(command, Work):
            self.works.append(command)

    async def receive(self):
        return await self.reports.get()

    async def kill(self):
        self.is_alive = False
        return True


@pytest.fixture
async def played(monkeypatch):
    """Run a rig of one played card, whose pauses are timed by the clock `played.now`."""

    def start_process(threads):
        played.processes.append(PlayedProcess())
        return contextlib.nullcontext(played.processes[-1])

    def hear(event):
        if isinstance(event, DeviceReport):
            played.states.append(event.state)
        assert not isinstance(event, DeviceFault)

    async def stay(limits, seconds):
        """Put the limits in force, and let the supervisor look at them `seconds` later."""
        played.rig.handle(LimitsChanged(limits))
        played.now += seconds
        await asyncio.sleep(0.03)

    played = SimpleNamespace(now=0, processes=[], states=[], rig=Rig(hear), stay=stay)
    monkeypatch.setattr(release, "time", SimpleNamespace(monotonic=lambda: played.now))
    monkeypatch.setattr(supervisor, "device_process", start_process)
    monkeypatch.setattr(supervisor, "PAUSE_LOOK_SECONDS", 0.001)
    monkeypatch.setattr(feeder, "LOOK_SECONDS", 0.001)
    played.rig.use([CARD], None, TuningSettings())
    played.rig.release_after(300)
    played.rig.handle(Assignment(0, SHA256D, make_job()))
    running = asyncio.create_task(played.rig.run())
    await until(lambda: "mining" in played.states)
    yield played
    assert not running.done()
    await end_all([running])


@pytest.mark.parametrize("pause", [Limits(paused=True), Limits(watts=0), Limits(duty=0)])
async def test_memory_is_given_back_after_five_minutes_and_taken_again_on_resume(played, pause):
    await played.stay(pause, 299)
    assert played.processes[0].is_alive
    await played.stay(pause, 1)
    await until(lambda: played.states[-1] == "paused")
    assert [process.is_alive for process in played.processes] == [False]
    await played.stay(Limits(), 0)
    await until(lambda: played.states[-1] == "mining")
    assert [process.is_alive for process in played.processes] == [False, True]
    assert "restarting" not in played.states
    before, after = (process.works for process in played.processes)
    assert after[0].nonces.start == before[-1].nonces.stop


async def test_short_pauses_do_not_add_up(played):
    for limits in (Limits(paused=True), Limits(), Limits(paused=True)):
        await played.stay(limits, 200)
    assert [process.is_alive for process in played.processes] == [True]


async def test_it_can_be_switched_off(played):
    played.rig.release_after(None)
    await played.stay(Limits(paused=True), 10**6)
    assert played.processes[0].is_alive


async def test_a_device_that_rests_to_cool_keeps_its_memory(played, monkeypatch):
    async def read(sensor):
        return Reading(temperature=90)

    monkeypatch.setattr(Sensor, "read", read)
    await played.rig.thermal.sense()
    await played.stay(Limits(temperature=80), 3600)
    assert played.rig.thermal.duty_of(0) == 0
    assert played.processes[0].is_alive


async def test_slow_hashes_are_kept_until_a_new_block_makes_them_stale(played, monkeypatch):
    monkeypatch.setattr(feeder, "SLOW_BATCH_SECONDS", 0.002)
    (process,) = played.processes
    process.reports.put_nowait(messages.Progress(process.works[0].serial, 1, 0.5, (), 0, 256))
    await until(lambda: played.rig._supervisor_of(0)._feeder.holds_slow_hashes)
    await played.stay(Limits(paused=True), 3600)
    assert process.is_alive
    played.rig.handle(Assignment(0, SHA256D, make_job(id="2", clean=True)))
    await until(lambda: not process.is_alive)


def release_after(value):
    return load_settings(
        None, {}, {("power", "release_after"): Given(value, "it")}
    ).power.release_after


@pytest.mark.parametrize(
    ("value", "seconds"),
    [(60, 60), ("90", 90), ("10m", 600), ("off", None), ("Never", None), (False, None)],
)
def test_the_setting(value, seconds):
    assert release_after(value) == seconds


@pytest.mark.parametrize("value", [0, True, "soon"])
def test_a_wrong_setting_says_how_to_switch_it_off(value):
    with pytest.raises(UsageError, match="'off'"):
        release_after(value)


async def test_a_real_device_ends_its_process_and_mines_again(programs):
    async def device(condition):
        return (await miner.status(lambda now: condition(now["devices"][0])))["devices"][0]

    async def order(command):
        address = (await miner.logs(r"status at http://([^/]+)"))[1]
        assert (await programs.run(command, "--http", address)).code == 0

    async with strict_pool(SHA256D, 2**20) as pool:
        settings = {"POOLCLIENT_POWER__RELEASE_AFTER": "1"}
        miner = await programs.mine(pool.address, "-t", "1", algorithm="sha256d", env=settings)
        first = await device(lambda now: now["hashes"])
        await order("pause")
        released = await device(lambda now: now["memory_released"])
        assert (released["state"], released["pid"]) == ("paused", None)
        assert not psutil.pid_exists(first["pid"])
        so_far = pool.tally.accepted
        await order("resume")
        await until(lambda: pool.tally.accepted > so_far)
        again = await device(lambda now: now["state"] == "mining")
        assert (again["faults"], again["memory_released"], await miner.stop()) == (0, False, 0)
    assert not pool.tally.refused
