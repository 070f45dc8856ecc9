"""Tests epochs, periods and lack of memory, with a simulated device process."""

import asyncio
import contextlib
import gc
import logging

import pytest

from poolclient.algorithms import family_of
from poolclient.devices import feeder, messages, selftest, supervisor
from poolclient.engine.measure import measure
from poolclient.engine.rig import Rig
from poolclient.events import Assignment, DeviceFault, DeviceReport, DutyChanged
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import MemoryInUseError, UsageError
from poolclient.model.job import Hit, Work
from poolclient.settings.tuning import TuningSettings
from tests.builders import make_job
from tests.miniature import miniature
from tests.programs import until

pytestmark = pytest.mark.slow  # The reference hashes must be compiled.

DEVICE = DeviceInfo(0, "gpu", "card", "", 1, 1)


class Card:
    """Stands in for every process of one device, and records what the daemon asks of it."""

    pid = 0

    def __init__(self):
        self.prepared, self.worked, self.states, self.faults = [], [], [], 0
        self.largest_epoch, self.is_memory_held, self.is_corrupt = 10, False, False
        self.miscompiled_period = None

    def send(self, command):
        match command:
            case messages.Open():
                self._reports = asyncio.Queue()
            case messages.Prepare():
                self.prepared.append(command)
                self._reports.put_nowait(command)
            case Work(serial, algorithm):
                self.worked.append(algorithm.height)
                hits = tuple(map(Hit, command.nonces[:3])) if self.is_corrupt else ()
                self.is_corrupt = False
                self._reports.put_nowait(messages.Progress(serial, 256, 1, hits, 0, 256))
                self._reports.put_nowait(messages.Finished(serial))

    async def receive(self):
        await asyncio.sleep(0.005)
        report = await self._reports.get()
        if not isinstance(report, messages.Prepare):
            return report
        algorithm = report.algorithm
        if algorithm.epoch.number > self.largest_epoch:
            raise UsageError("it needs more")
        if self.is_memory_held:
            raise MemoryInUseError("other programs hold it")
        found = await asyncio.to_thread(selftest.answer, selftest.self_test_work(algorithm))
        return messages.Ready([] if algorithm.period == self.miscompiled_period else found, 256, "")

    async def kill(self):
        return True

    def hear(self, event):
        match event:
            case DeviceReport():
                self.report = event
                self.states.append(event.state)
            case DeviceFault():
                self.faults += 1

    def assign(self, height):
        algorithm = miniature("kawpow", height)
        family = family_of(algorithm)
        template = Headers(family)
        job = make_job(algorithm=algorithm, template=template, target=family.sample_target(2**30))
        self.rig.handle(Assignment(0, algorithm, job, is_only_choice=True))

    async def mine(self, height):
        self.worked.clear()
        self.assign(height)
        await until(lambda: height in self.worked)


class Headers:
    count = 10**6

    def __init__(self, family):
        self.header = lambda index: family.sample_header(index.to_bytes(4))


@pytest.fixture
def played(monkeypatch):
    card = Card()
    monkeypatch.setattr(supervisor, "device_process", lambda _: contextlib.nullcontext(card))
    monkeypatch.setattr(supervisor, "RESTART_SECONDS", 0)
    monkeypatch.setattr(feeder, "LOOK_SECONDS", 0.01)
    return card


@pytest.fixture
async def card(played):
    played.rig = Rig(played.hear)
    played.rig.use([DEVICE], None, TuningSettings())
    played.running = asyncio.create_task(played.rig.run())
    yield played
    played.running.cancel()
    await asyncio.wait([played.running])


async def test_the_cache_is_sent_for_each_epoch_either_way_and_not_for_a_period(card):
    for height in (7_495, 7_496, 7_497, 7_500, 30_000, 3):
        await card.mine(height)
    sent = [(each.algorithm.height, each.source is not None) for each in card.prepared]
    assert sent == [(7_495, True), (7_497, False), (7_500, True), (30_000, True), (3, True)]
    assert card.faults == 0


async def test_a_new_period_is_tested_but_shows_in_neither_the_log_nor_the_state(card, caplog):
    await card.mine(300)
    caplog.set_level(logging.INFO, "poolclient.devices")
    caplog.clear()
    card.states.clear()
    await card.mine(303)
    assert len(card.prepared) == 2
    assert "preparing" not in card.states
    assert "preparing kawpow" not in caplog.text
    assert "self-test passed" not in caplog.text


async def test_the_next_period_and_epoch_are_computed_before_their_jobs_come(card, monkeypatch):
    begun, begin = [], selftest.SelfTest.__init__

    def record(test, algorithm):
        begun.append(algorithm.height)
        begin(test, algorithm)

    monkeypatch.setattr(selftest.SelfTest, "__init__", record)
    await card.mine(7_494)
    assert begun == [7_494, 7_497, 7_500]
    await card.mine(7_498)
    await card.mine(7_501)
    assert begun == [7_494, 7_497, 7_500, 7_503, 15_000]


async def test_a_paused_device_prepares_only_the_block_at_which_it_resumes(card):
    await card.mine(300)
    card.rig._relay(DutyChanged(0, 0, is_hot=False))
    for height in (303, 306, 7_500):
        card.assign(height)
        await asyncio.sleep(0.05)
    assert set(card.worked) == {300}
    card.rig._relay(DutyChanged(0, 1, is_hot=False))
    await until(lambda: 7_500 in card.worked)
    assert [each.algorithm.height for each in card.prepared] == [300, 7_500]


async def test_wrong_shares_make_the_dataset_be_made_again(card):
    await card.mine(300)
    card.is_corrupt = True
    await until(lambda: len(card.prepared) == 2)
    assert card.prepared[1].source is not None
    assert card.faults == 1


async def test_a_failed_process_leaves_no_cache_behind(card, caplog):
    from poolclient.algorithms.common.dag import cache

    caplog.set_level(logging.ERROR, "poolclient")  # A captured warning would refer to the error.
    gc.disable()
    try:
        await card.mine(37_500)
        card.is_corrupt = True
        await until(lambda: len(card.prepared) == 2)
        for height in (60_000, 75_000):
            await card.mine(height)
        card.prepared.clear()
        assert miniature("kawpow", 37_500).epoch not in cache._caches
    finally:
        gc.enable()


async def test_a_miscompiled_period_is_sat_out_and_the_next_is_mined(card, caplog):
    card.miscompiled_period = 101
    await card.mine(300)
    card.assign(303)
    await until(lambda: "rests until kawpow changes its program" in caplog.text)
    card.assign(304)
    await card.mine(306)
    assert [each.algorithm.height for each in card.prepared] == [300, 303, 303, 306]
    assert card.faults == 2


async def test_an_epoch_that_does_not_fit_rules_out_no_smaller_one(card):
    await card.mine(300)
    card.assign(82_500)
    await until(lambda: card.report.state == "unfit")
    assert card.report.unfit == {"kawpow at epoch 11": "it needs more"}
    await card.mine(75_000)
    assert card.faults == 0


async def test_memory_that_others_hold_is_tried_again_and_ends_nothing(card, monkeypatch):
    monkeypatch.setattr(supervisor, "MEMORY_RETRY_SECONDS", 0.05)
    card.is_memory_held = True
    card.assign(300)
    await until(lambda: len(card.prepared) > supervisor.MOST_FAULTS)
    assert "unfit" in card.states
    card.is_memory_held = False
    await until(lambda: card.worked)
    assert (card.faults, card.report.unfit, card.running.done()) == (0, {}, False)


@pytest.mark.parametrize("is_memory_held", [False, True])
async def test_a_measurement_skips_what_does_not_fit_only_when_asked_to(played, is_memory_held):
    played.is_memory_held = is_memory_held
    arguments = (
        [DEVICE],
        None,
        TuningSettings(),
        miniature("kawpow", 0 if is_memory_held else 10**5),
    )
    assert await measure(*arguments, 1, skip_unfit=True) == []
    with pytest.raises(UsageError, match="it cannot mine kawpow at epoch"):
        await measure(*arguments, 1)
