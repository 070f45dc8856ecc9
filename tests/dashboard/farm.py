"""A rig of simulated cards, behind the real statistics, governor, controls and HTTP server."""

import contextlib
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from string import ascii_uppercase

from poolclient.engine.governor import DeviceLoad, Governor
from poolclient.events import (
    DeviceReport,
    DutyChanged,
    HashesDone,
    LimitsChanged,
    PoolReport,
    PoolsChanged,
    SensorRead,
)
from poolclient.model.device import Reading
from poolclient.model.job import Outcome, Share, ShareStatus
from poolclient.model.states import DeviceState, PoolState
from poolclient.model.target import Target
from tests.builders import CARD, SCRYPT, make_job
from tests.outputs.stage import Scene, Stage

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
PRIMARY, BACKUP = "eu.pool.example:3333", "us.pool.example:443"
RATE, RESTING_WATTS, FULL_WATTS = 2e6, 20, 200
"""Each card's hashrate at full duty, and what it draws at rest and at full duty."""
DIFFICULTY = 16384
HASHES_PER_SHARE = 2**24


class Farm(Stage):
    def __init__(self, cards=2, has_sensors=True, scene=None):
        self.numbers, self.has_sensors = tuple(range(cards)), has_sensors
        self.governor, self.loads = Governor(), [DeviceLoad(is_mining=True) for _ in self.numbers]
        self.job = make_job(
            algorithm=SCRYPT,
            difficulty=Fraction(DIFFICULTY),
            target=Target(2**256 // HASHES_PER_SHARE - 1),
        )
        super().__init__(scene or self._scene(), now=20 if scene else 0, epoch=NOON.timestamp())
        self.url = f"http://127.0.0.1:{self.port}/"
        self.history = self.outputs._history
        self.luck = random.Random(1)
        self.verdict = ShareStatus.ACCEPTED, ""
        """The status that the pool gives to every share, and its reason."""

    @classmethod
    @contextlib.asynccontextmanager
    async def started(cls, seconds=20, cards=2, has_sensors=True, scene=None, **sections):
        farm = cls(cards, has_sensors, scene)
        try:
            farm.mine(0 if scene else 1)
            await farm.use(**sections)
            farm.mine(0 if scene else seconds - 1)
            yield farm
        finally:
            await farm.outputs.close()
            farm.controls.close()

    def _scene(self):
        pools = [
            PoolReport(0, f"stratum+tcp://{PRIMARY}", "me.attic", SCRYPT),
            PoolReport(1, f"stratum+ssl://{BACKUP}", "me.attic", SCRYPT),
        ]
        cards = [
            replace(CARD, number=n, board=f"Simulated GPU {ascii_uppercase[n]}")
            for n in self.numbers
        ]
        scene = Scene(pools, cards)
        scene.change_pool(0, state=PoolState.CONNECTED, job=self.job, devices=self.numbers)
        scene.tell(*(DeviceReport(n, DeviceState.MINING, algorithm="scrypt") for n in self.numbers))
        return scene

    def tell(self, *events):
        self.scene.tell(*events, at=self.now)

    def mine(self, seconds, step=1):
        """Let the cards work for this long, and the governor correct them after each step."""
        for _ in range(seconds // step):
            self.now += step
            watts = sum(self._work(number, step) for number in self.numbers)
            self.governor.correct(self.limits, self.loads, watts if self.has_sensors else None)
            self._govern()

    def record(self, seconds, ending=NOON):
        """Mine for this long, and sample the history every 5 s, so that it ends at `ending`."""
        for left in reversed(range(0, seconds, 5)):
            self.mine(5, step=5)
            self.history.take_sample(ending - timedelta(seconds=left))

    def fail_over(self, error="connection refused"):
        self.job = replace(self.job, pool=1)
        primary, backup = self.scene.pools
        self.scene.pools = [
            replace(primary, state=PoolState.FAILED, error=error, job=None, devices=()),
            replace(backup, state=PoolState.CONNECTED, job=self.job, devices=self.numbers),
        ]
        self.tell(PoolsChanged(tuple(self.scene.pools)))

    def stop_card(self, number, state=DeviceState.FAILED, error=None):
        self.loads[number].is_mining = False
        self.tell(DeviceReport(number, state, error, algorithm="scrypt"))

    def _work(self, number, seconds):
        load = self.loads[number]
        duty = load.duty if load.is_mining else 0
        watts = RESTING_WATTS + duty * (FULL_WATTS - RESTING_WATTS)
        if self.has_sensors:
            reading = Reading(
                temperature=35 + (28 + number) * duty, power=watts, fan=0.3 + duty / 4
            )
            self.tell(SensorRead(number, reading, watts * seconds))
        self.tell(HashesDone(number, "scrypt", hashes := RATE * duty * seconds))
        if self.luck.random() < hashes / HASHES_PER_SHARE:
            share = Share(self.job, 0, 0, bytes(32), number)
            self.scene.settle(Outcome(share, *self.verdict, delay=0.031), self.now)
        return watts

    def _hear(self, event):
        self.tell(event)
        if isinstance(event, LimitsChanged):
            self.limits = event.limits
            self._govern()

    def _govern(self):
        self.governor.apply(self.limits, self.loads)
        self.tell(*(DutyChanged(n, load.duty, load.hot) for n, load in enumerate(self.loads)))
