"""The status outputs around a ledger that a test fills in by hand, with no pool and no device."""

import contextlib

import aiohttp

from poolclient.config.settings import Settings
from poolclient.core.ledger import (
    DeviceRecord,
    DeviceState,
    Ledger,
    PoolRecord,
    PoolState,
    Reading,
)
from poolclient.core.throttle import Governor
from poolclient.status.controls import Controls
from poolclient.status.outputs import Outputs
from poolclient.status.snapshot import take_snapshot
from tests.builders import SHA256D
from tests.programs import free_ports

TOKEN = {"Authorization": "Bearer key"}


def ledger_of(pool=PoolState.CONNECTED, device=DeviceState.MINING, **fields):
    return Ledger(
        [PoolRecord("url", "me", SHA256D, pool, **fields)], [DeviceRecord(0, "d", device)]
    )


def metered_ledger():
    """Two pools, and a card that has drawn 180 W for 20 s."""
    ledger = ledger_of()
    ledger.pools[0].url = "stratum+tcp://first.example:3333"
    ledger.pools.append(PoolRecord("stratum+ssl://second.example:443", "me", SHA256D, number=1))
    (card,) = ledger.devices
    card.hashes.start(0)
    for second in range(21):
        card.sensed(Reading(temperature=61, energy=5000 + 180 * second, fan=0.4), second)
        card.hashes.add(2.5e6 * bool(second), second)
    return ledger


class Stage:
    def __init__(self, ledger=None, now=20):
        self.ledger, self.now, self.preferred = ledger or metered_ledger(), now, None
        self.controls = Controls(self.ledger, self._govern, self._prefer)
        self.outputs = Outputs(self.ledger, self.snapshot, self.controls)
        (self.port,) = free_ports(1)

    def snapshot(self):
        return take_snapshot(self.ledger, "rig", 0, self.now)

    def _govern(self):
        Governor().apply(self.ledger.limits, self.ledger.devices)

    def _prefer(self, record):
        self.preferred = record
        for pool in self.ledger.pools:
            pool.chosen = pool is record

    async def use(self, http=None, **sections):
        http = {"listen": self.port, "token": "key", **(http or {})}
        settings = Settings(**{"name": "rig", "http": http, **sections})
        await self.outputs.apply(settings)
        await self.controls.use(settings, settings.takes_orders())
        return self

    async def ask(self, method, route, **more):
        async with aiohttp.request(method, f"http://127.0.0.1:{self.port}{route}", **more) as reply:
            is_json = reply.content_type == "application/json"
            return reply.status, await (reply.json() if is_json else reply.text())

    async def order(self, name, **body):
        return await self.ask("POST", f"/api/v1/{name}", headers=TOKEN, json=body)


@contextlib.asynccontextmanager
async def staged(ledger=None, now=20, **sections):
    stage = Stage(ledger, now)
    try:
        yield await stage.use(**sections)
    finally:
        await stage.outputs.close()
