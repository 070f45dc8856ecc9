"""Runs the outputs and controls on statistics that a test feeds, with no real pool or device."""

import contextlib
from dataclasses import replace

import aiohttp

from poolclient.config.pool import Pool
from poolclient.engine.clock import Clock
from poolclient.engine.controls import Controls
from poolclient.engine.governor import DeviceLoad, Governor
from poolclient.engine.reloads import Reloads
from poolclient.engine.statistics import Statistics
from poolclient.events import (
    DeviceReport,
    DevicesListed,
    DutyChanged,
    HashesDone,
    LimitsChanged,
    PoolReport,
    PoolsChanged,
    SensorRead,
    ShareFound,
    ShareSettled,
)
from poolclient.model.device import Reading
from poolclient.model.states import DeviceState, Limits, PoolState
from poolclient.outputs.lifetimes import Outputs
from poolclient.settings.schema import Settings
from tests.builders import CARD, SCRYPT, SHA256D
from tests.clock import FRIDAY_NOON, in_berlin
from tests.programs import free_ports

TOKEN = {"Authorization": "Bearer key"}


class Scene:
    """A rig's statistics, made from events that a test publishes for the pools and devices."""

    def __init__(self, pools, devices):
        self.statistics, self.pools, self.temperature = Statistics(0), list(pools), None
        self.tell(DevicesListed(tuple(devices)), PoolsChanged(tuple(pools)))

    def tell(self, *events, at=0):
        for event in events:
            self.statistics.record(event, at)

    def change_pool(self, place, **changes):
        self.pools[place] = replace(self.pools[place], **changes)
        self.tell(PoolsChanged(tuple(self.pools)))

    def hash(self, count, at):
        self.tell(HashesDone(0, "sha256d", count), at=at)

    def settle(self, outcome, at):
        self.tell(ShareFound(outcome.share), ShareSettled(outcome, None), at=at)


def scene_of(pool=PoolState.CONNECTED, device=DeviceState.MINING, card=CARD, **fields):
    """Return a scene with one pool and one device."""
    devices = (0,) if pool is PoolState.CONNECTED else ()
    scene = Scene([PoolReport(0, "url", "me", SHA256D, pool, devices=devices, **fields)], [card])
    scene.tell(DeviceReport(0, device, algorithm="sha256d"))
    return scene


def metered_scene(card=CARD):
    """Return a scene with two pools, and a card that has drawn 180 W for 20 s."""
    scene = scene_of(card=card)
    scene.pools.append(PoolReport(1, "stratum+ssl://second.example:443", "me", SHA256D))
    scene.change_pool(0, url="stratum+tcp://first.example:3333")
    scene.temperature = 61
    for second in range(21):
        reading = Reading(temperature=61, energy=5000 + 180 * second, fan=0.4)
        scene.tell(SensorRead(0, reading, 180 if second else 0), at=second)
        scene.hash(2.5e6 if second else 0, second)
    return scene


def mixed_scene():
    """Return a scene with one device on scrypt, one on sha256d, and one that is unfit."""
    pools = [
        PoolReport(0, "stratum+tcp://a.example:1", "me", SCRYPT, PoolState.CONNECTED, devices=(0,)),
        PoolReport(
            1, "stratum+tcp://b.example:2", "me", SHA256D, PoolState.CONNECTED, devices=(1,)
        ),
    ]
    scene = Scene(pools, [replace(CARD, number=number) for number in range(3)])
    scene.change_pool(1, allowed=(1,))
    unfit = {"scrypt": "too little memory"}
    scene.tell(
        DeviceReport(0, DeviceState.MINING, algorithm="scrypt"),
        DeviceReport(1, DeviceState.MINING, algorithm="sha256d", unfit=unfit),
        DeviceReport(2, DeviceState.UNFIT, "it cannot mine scrypt: too little memory", unfit=unfit),
    )
    for second in range(1, 21):
        scene.tell(HashesDone(0, "scrypt", 3000), HashesDone(1, "sha256d", 2e6), at=second)
    return scene


class Stage:
    """The holds and the schedule follow `now`, and `epoch + now` as Unix time, in Berlin."""

    def __init__(self, scene=None, now=20, epoch=FRIDAY_NOON, **how):
        self.epoch = epoch
        self.scene, self.now, self.preferred = scene or metered_scene(), now, None
        self.limits, self._load = Limits(), DeviceLoad(temperature=self.scene.temperature)
        clock = Clock(lambda: self.epoch + self.now, lambda: self.now, in_berlin)
        self.controls = Controls(self._hear, self.snapshot, self._prefer, clock=clock, **how)
        self.reloads = Reloads()
        self.outputs = Outputs(self._hear, self.snapshot, self.controls, self.reloads)
        (self.port,) = free_ports(1)

    def snapshot(self):
        return self.scene.statistics.snapshot("rig", self.now)

    def _hear(self, event):
        self.scene.tell(event)
        if isinstance(event, LimitsChanged):
            self.limits = event.limits
            Governor().apply(self.limits, [self._load])
            self.scene.tell(DutyChanged(0, self._load.duty, self._load.hot))

    def _prefer(self, pool):
        self.preferred = pool and pool.url
        for place, report in enumerate(self.scene.pools):
            self.scene.change_pool(place, chosen=report.url == self.preferred)

    async def use(self, http=None, **sections):
        http = {"listen": self.port, "token": "key", **(http or {})}
        settings = Settings(**{"name": "rig", "http": http, **sections})
        pools = [Pool(report.url, report.algorithm, report.user) for report in self.scene.pools]
        await self.outputs.apply(settings)
        await self.controls.use(settings, pools, settings.takes_orders())
        return self

    async def wait(self, seconds):
        self.now += seconds
        await self.controls.tick()
        return self.snapshot()

    async def ask(self, method, route, **more):
        async with aiohttp.request(method, f"http://127.0.0.1:{self.port}{route}", **more) as reply:
            is_json = reply.content_type == "application/json"
            return reply.status, await (reply.json() if is_json else reply.text())

    async def order(self, name, **body):
        return await self.ask("POST", f"/api/v1/{name}", headers=TOKEN, json=body)


@contextlib.asynccontextmanager
async def staged(scene=None, now=20, *, epoch=FRIDAY_NOON, admits_owner=False, **sections):
    stage = Stage(scene, now, epoch, admits_owner=admits_owner)
    try:
        yield await stage.use(**sections)
    finally:
        await stage.outputs.close()
        stage.controls.close()
