"""Each device mines the best working pool that is open to it and whose algorithm it can hold."""

import asyncio
import contextlib
import time
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.algorithms import parse_algorithm
from poolclient.config.pool import Pool
from poolclient.config.url import PoolUrl
from poolclient.config.values import Address
from poolclient.engine.link import Link
from poolclient.engine.route import Route
from poolclient.engine.router import Router
from poolclient.events import Assignment, Bus, DeviceReport
from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import CARD, SCRYPT, SHA256D, make_job
from tests.programs import until

CARDS = [replace(CARD, number=number) for number in range(2)]
ALGORITHMS = [SCRYPT, SHA256D, parse_algorithm("scrypt:4096")]


class Farm:
    """A router for two devices, with built-in pools that the test can close."""

    def __init__(self, stack):
        self._stack, self._closers, self.bus, self.assignments = stack, {}, Bus(), {}
        self.router = Router(self.bus.publish, lambda pool: 0)
        self.bus.subscribe(self.router.handle)
        self.bus.subscribe(self._note)

    def _note(self, event):
        if isinstance(event, Assignment):
            self.assignments[event.device] = event

    async def open(self, algorithm, devices=()):
        closer = await self._stack.enter_async_context(contextlib.AsyncExitStack())
        server = StratumPool(algorithm, Decimal(1), job_interval=1000)
        address = await closer.enter_async_context(server.listening(Address("127.0.0.1", 0)))
        pool = Pool(PoolUrl(address), algorithm, "me", devices=devices)
        self._closers[pool] = closer
        return pool

    async def close(self, pool):
        await self._closers[pool].aclose()

    def mine(self, *pools):
        self.router.use(pools, CARDS)
        running = asyncio.create_task(self.router.run())
        self._stack.push_async_callback(asyncio.wait, [running])
        self._stack.callback(running.cancel)

    async def until_routed(self, *devices_of_each_pool):
        wanted = list(devices_of_each_pool)
        await until(lambda: [report.devices for report in self.router.reports] == wanted)


@pytest.fixture
async def farm():
    async with contextlib.AsyncExitStack() as stack:
        yield Farm(stack)


async def test_a_pool_that_does_not_fit_one_device_is_kept_for_the_other(farm):
    farm.mine(await farm.open(SCRYPT), await farm.open(SHA256D))
    await farm.until_routed((0, 1), ())
    assert farm.router.reports[1].connections == 0
    undisturbed = farm.assignments[0]

    farm.bus.publish(DeviceReport(1, unfit={"scrypt": "too little memory"}))
    await farm.until_routed((0,), (1,))
    assert (farm.assignments[1].algorithm, farm.assignments[1].job.clean) == (SHA256D, True)
    assert farm.assignments[0] is undisturbed
    assert [report.failures for report in farm.router.reports] == [0, 0]


async def test_a_device_whose_pools_are_all_down_waits_and_takes_no_closed_pool(farm):
    own = await farm.open(SCRYPT, devices=(1,))
    farm.mine(await farm.open(SHA256D, devices=(0,)), own)
    await farm.until_routed((0,), (1,))
    await farm.close(own)
    await farm.until_routed((0,), ())
    assert (farm.assignments[1].algorithm, farm.assignments[1].job) == (SCRYPT, None)


async def test_the_operators_choice_moves_only_the_devices_that_the_pool_is_open_to(farm):
    farm.mine(await farm.open(SHA256D), chosen := await farm.open(SCRYPT, devices=(1,)))
    await farm.until_routed((0, 1), ())
    farm.router.prefer(chosen)
    await farm.until_routed((0,), (1,))


async def test_a_reload_that_moves_a_device_keeps_the_pools_connection_and_counts(farm):
    first, second = await farm.open(SHA256D, devices=(0,)), await farm.open(SCRYPT, devices=(1,))
    farm.mine(first, second)
    await farm.until_routed((0,), (1,))
    undisturbed = farm.assignments[0]
    for devices, routed in (((0, 1), [(0, 1), ()]), ((0,), [(0,), (1,)])):
        farm.router.use([replace(first, devices=devices), second], CARDS)
        await farm.until_routed(*routed)
        assert (farm.router.reports[0].number, farm.router.reports[0].connections) == (0, 1)
    assert farm.assignments[0] is undisturbed


async def test_a_fault_on_the_device_side_is_not_charged_to_the_pool(farm, caplog):
    def broken_rig(event):
        if isinstance(event, Assignment) and event.job:
            raise RuntimeError("the device side is broken")

    farm.bus.subscribe(broken_rig)
    farm.mine(await farm.open(SHA256D))
    await farm.until_routed((0, 1))
    (report,) = farm.router.reports
    assert (report.state, report.error, report.connections) == ("connected", None, 1)
    assert "the device side is broken" in caplog.text


POOLS = st.lists(
    st.tuples(st.sampled_from(ALGORITHMS), st.sampled_from([(), (0,), (1,), (0, 1)])),
    min_size=1,
    max_size=4,
)
STEPS = st.lists(st.tuples(st.sampled_from(["job", "down", "unfit"]), st.integers(0, 3)))


@given(POOLS, STEPS)
def test_a_device_always_has_the_latest_job_of_its_best_usable_pool(pools, steps):
    url = PoolUrl(Address("127.0.0.1", 1))
    links = [
        Link(number, Pool(url, algorithm, "me", devices=devices), print, float, lambda: None)
        for number, (algorithm, devices) in enumerate(pools)
    ]
    route, latest_jobs, unfit, assigned = Route(CARD), {}, set(), None
    for serial, (step, number) in enumerate(steps):
        number %= len(links)
        link, algorithm = links[number], pools[number][0]
        if step == "job":
            link.job(make_job(id=str(serial), algorithm=algorithm))
            latest_jobs[number] = str(serial)
        elif step == "down":
            link.set_aside()
            link.report = replace(link.report, job=None)
            latest_jobs.pop(number, None)
        else:
            unfit.add(algorithm.name)
            route.unfit = set(unfit)

        if assignment := route.choose(links, time.monotonic()):
            assigned = assignment.job and assignment.job.id
        usable = [
            latest_jobs[number]
            for number, (algorithm, devices) in enumerate(pools)
            if number in latest_jobs and devices != (1,) and algorithm.name not in unfit
        ]
        assert assigned == next(iter(usable), None)
