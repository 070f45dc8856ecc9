import logging
import socket
import time

import aiohttp
import pytest
from aiohttp.test_utils import TestClient, TestServer

from poolclient.config.settings import HttpSettings
from poolclient.config.values import Address
from poolclient.core.errors import UsageError
from poolclient.core.goal import Target
from poolclient.core.job import Fate, Outcome, Share
from poolclient.core.ledger import DeviceRecord, DeviceState, Ledger, PoolRecord, PoolState
from poolclient.status.http import HttpServer, make_app
from poolclient.status.snapshot import take_snapshot
from tests.builders import SHA256D, make_job
from tests.known import HERE
from tests.programs import free_ports


async def get(ledger, route, now=0):
    app = make_app(lambda: take_snapshot(ledger, "rig", 0, now), None, None)
    async with TestClient(TestServer(app)) as client:
        response = await client.get(route)
        return response.status, await (response.text() if "health" in route else response.json())


def ledger_of(pool=PoolState.CONNECTED, device=DeviceState.MINING, **fields):
    return Ledger(
        [PoolRecord("url", "me", SHA256D, pool, **fields)], [DeviceRecord(0, "d", device)]
    )


@pytest.mark.parametrize(
    ("ledger", "code", "text"),
    [
        (ledger_of(), 200, "mining"),
        (ledger_of(PoolState.FAILED, error="refused"), 503, "connecting: url: refused"),
        (ledger_of(device=DeviceState.PREPARING), 503, "starting: the devices are building"),
        (ledger_of(device=DeviceState.IDLE), 503, "idle: the job has no nonces left"),
    ],
)
async def test_health_is_good_only_while_mining_and_otherwise_says_why(ledger, code, text):
    status, body = await get(ledger, "/healthz")
    assert status == code
    assert body.startswith(text)


async def test_status_gives_each_rate_and_every_count():
    job = make_job(id="\ud800\n", goal=Target(2**246 - 1))
    ledger = ledger_of(job=job)
    ledger.accepted_work.start(0)
    ledger.devices[0].hashes.start(0)
    for second in range(1, 121):
        ledger.devices[0].hashes.add(100 if second <= 110 else 700, second)
    for fate in [*[Fate.ACCEPTED] * 15, Fate.STALE]:
        ledger.settle(Outcome(Share(job, 0, 0, bytes(32), 0), fate), 60)

    _, status = await get(ledger, "/api/v1/status", now=120)
    assert status["hashrate"] == 700
    rates = {"last_10s": 700, "last_1m": 200, "last_15m": 150, "accepted": 15 * 1024 / 120}
    assert status["hashrates"] == rates
    none = dict.fromkeys(("rejected", "discarded", "unanswered", "hardware_errors"), 0)
    assert status["shares"] == {"accepted": 15, "stale": 1, **none}
    assert status["pools"][0]["job"] == r"\ud800\n"


async def test_a_taken_default_address_is_a_warning_but_a_chosen_one_is_an_error(caplog):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = Address(*taken.getsockname())
        server = HttpServer(None, None)
        await server.apply(HttpSettings.model_construct(set(), listen=address))
        assert caplog.records[-1].levelno == logging.WARNING
        with pytest.raises(UsageError, match="address already in use"):
            await server.apply(HttpSettings(listen=str(address)))
        await server.close()


@pytest.mark.parametrize(
    ("token", "offered", "code"),
    [
        (None, "Bearer ", 403),
        ("key", "", 401),
        ("key", "Bearer kéy", 401),
        ("key", "Bearer key", 200),
    ],
)
@pytest.mark.parametrize("order", ["pause", "resume"])
async def test_a_control_acts_only_with_the_token(order, token, offered, code):
    orders = []
    app = make_app(lambda: take_snapshot(ledger_of(), "rig", 0, 0), orders.append, lambda: token)
    async with TestClient(TestServer(app)) as client:
        response = await client.post(f"/api/v1/{order}", headers={"Authorization": offered})
    assert (response.status, orders) == (code, [order == "pause"] if code == 200 else [])


async def test_a_solo_miner_sees_its_odds_and_its_best_hash():
    network = Target.from_bits(0x1C00FFFF)
    ledger = ledger_of(job=make_job(goal=network, network_goal=network, height=7))
    ledger.devices[0].hashes.start(0)
    ledger.devices[0].hashes.add(2**32, 1)
    for value in (0xFFFF << 207, 0xFFFF << 205, 0xFFFF << 206):
        ledger.note_hash(ledger.pools[0].job, value.to_bytes(32, "little"))
    _, status = await get(ledger, "/api/v1/status", now=1)
    (pool,) = status["pools"]
    assert (pool["height"], pool["network_difficulty"], pool["best_share"]) == (7, 256, 8)
    assert status["seconds_to_block"] == pytest.approx(256, rel=1e-4)


async def test_a_body_over_the_limit_is_refused_unread():
    async with TestClient(TestServer(make_app(None, None, lambda: "key"))) as client:
        assert (await client.post("/api/v1/pause", data=bytes(2**16 + 1))).status == 413


async def test_a_reload_that_cannot_bind_keeps_the_address_and_the_token():
    server, (port,) = HttpServer(lambda: take_snapshot(ledger_of(), "", 0, 0), bool), free_ports(1)
    await server.apply(HttpSettings(listen=port, token="old"))
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError):
        await server.apply(HttpSettings(listen=taken.getsockname()[1], token="new"))
    url, old = f"http://127.0.0.1:{port}/api/v1/pause", {"Authorization": "Bearer old"}
    async with aiohttp.request("POST", url, headers=old) as response:
        assert response.status == 200
    await server.close()


async def test_setting_the_wall_clock_back_changes_no_rate(monkeypatch):
    ledger = ledger_of()
    ledger.devices[0].hashes.start(0)
    ledger.devices[0].hashes.add(500, 5)
    monkeypatch.setattr(time, "time", lambda: -60)
    assert (await get(ledger, "/api/v1/status", now=5))[1]["hashrate"] == 100
    sources = [
        path for path in (HERE.parent / "poolclient").rglob("*.py") if "testpool" not in path.parts
    ]
    # Only Bismuth's pool is told the time of day.
    assert [path.name for path in sources if "time.time(" in path.read_text()] == ["optipool.py"]
