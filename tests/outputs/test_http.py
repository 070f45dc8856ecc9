import asyncio
import logging
import socket
import time

import pytest
from openapi_spec_validator import validate

from poolclient.config.values import Address
from poolclient.engine.controls import Controls
from poolclient.events import BestHashFound
from poolclient.model.errors import UsageError
from poolclient.model.job import Outcome, Share, ShareStatus
from poolclient.model.states import DeviceState, PoolState
from poolclient.model.target import Target
from poolclient.outputs.http import HttpServer
from poolclient.settings.schema import HttpSettings
from tests.builders import make_job
from tests.known import HERE
from tests.outputs.stage import TOKEN, scene_of, staged

PACKAGE = HERE.parent / "poolclient"
CONTROLS = {"pool": {"pool": 1}, "power": {"duty": 0.5}}
CONTROLS |= {name: {} for name in ("pause", "resume", "reload", "access")}


async def get(scene, route, now=0):
    async with staged(scene, now) as stage:
        return await stage.ask("GET", route)


@pytest.mark.parametrize(
    ("scene", "code", "text"),
    [
        (scene_of(), 200, "mining"),
        (scene_of(PoolState.FAILED, error="refused"), 503, "connecting: url: refused"),
        (scene_of(device=DeviceState.PREPARING), 503, "starting: the devices are building"),
        (scene_of(device=DeviceState.IDLE), 503, "idle: the job has no nonces left"),
    ],
)
async def test_health_is_good_only_while_mining_and_otherwise_says_why(scene, code, text):
    status, body = await get(scene, "/healthz")
    assert status == code
    assert body.startswith(text)


async def test_status_gives_each_rate_and_every_count():
    job = make_job(id="\ud800\n", target=Target(2**246 - 1))
    scene = scene_of(job=job)
    for second in range(1, 121):
        scene.hash(100 if second <= 110 else 700, second)
    for share_status in [*[ShareStatus.ACCEPTED] * 15, ShareStatus.STALE]:
        scene.settle(Outcome(Share(job, 0, 0, bytes(32), 0), share_status), 60)

    _, status = await get(scene, "/api/v1/status", now=120)
    assert status["hashrate"] == 700
    rates = {"last_10s": 700, "last_1m": 200, "last_15m": 150, "accepted": 15 * 1024 / 120}
    assert status["hashrates"] == rates
    none = dict.fromkeys(("rejected", "discarded", "unanswered", "hardware_errors"), 0)
    assert status["shares"] == {"accepted": 15, "stale": 1, **none}
    assert status["pools"][0]["job"] == r"\ud800\n"


async def test_a_taken_default_address_is_a_warning_but_a_chosen_one_is_an_error(caplog):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = Address(*taken.getsockname())
        server = HttpServer(None, None, Controls(None, None, None), None)
        await server.apply(HttpSettings.model_construct(set(), listen=address))
        assert caplog.records[-1].levelno == logging.WARNING
        with pytest.raises(UsageError, match="address already in use"):
            await server.apply(HttpSettings(listen=str(address)))
        await server.close()


@pytest.mark.parametrize(
    ("token", "headers", "code"),
    [
        ("", {"Authorization": "Bearer "}, 403),
        ("key", {}, 401),
        ("key", {"Authorization": "Bearer kéy"}, 401),
        ("key", {**TOKEN, "Origin": "https://elsewhere.example"}, 403),
        ("key", {**TOKEN, "Origin": "null"}, 403),
        ("key", {**TOKEN, "Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
    ],
)
async def test_no_control_acts_without_the_token_or_for_another_site(token, headers, code):
    async with staged(http={"token": token}) as stage:
        paths = (await stage.ask("GET", "/api/v1/openapi.json"))[1]["paths"]
        posts = {path.rpartition("/")[2] for path, methods in paths.items() if "post" in methods}
        assert posts == set(CONTROLS)
        before = stage.snapshot()
        for name, body in CONTROLS.items():
            assert (await stage.ask("POST", f"/api/v1/{name}", headers=headers, json=body))[
                0
            ] == code
        assert (await stage.ask("DELETE", "/no/such/route", headers=headers))[0] == code
        assert stage.snapshot() == before


@pytest.mark.parametrize(
    ("host", "code"),
    [
        *[(name, 200) for name in ("localhost:9", "[::1]:80", "192.0.2.7", "rig", "Rig.local.")],
        ("miner.example.org:443", 200),
        ("rebound.example", 403),
        ("localhost.rebound.example", 403),
        ("[", 403),
    ],
)
async def test_loopback_answers_only_to_names_that_no_stranger_can_point_at_it(host, code):
    async with staged(http={"hosts": "https://Miner.example.org/"}) as stage:
        assert (await stage.ask("GET", "/api/v1/status", headers={"Host": host}))[0] == code


@pytest.mark.parametrize(
    ("name", "body", "code", "text"),
    [
        ("power", "{}", 400, "give duty or watts"),
        ("power", '{"duty": 50}', 400, "duty: Input should be less than or equal to 1"),
        ("power", '{"watts": NaN}', 400, "watts"),
        ("power", '{"watts": true}', 400, "watts"),
        ("power", '{"wats": 100}', 400, "wats"),
        ("power", "watts=100", 400, "Invalid JSON"),
        ("pool", '{"pool": -1}', 409, "there is no pool -1"),
        ("pool", '{"pool": "stratum+tcp://new.example:1"}', 400, "pool"),
    ],
)
async def test_a_wrong_order_says_why_and_changes_nothing(name, body, code, text):
    async with staged() as stage:
        before = stage.snapshot()
        answer = await stage.ask("POST", f"/api/v1/{name}", headers=TOKEN, data=body)
        assert (answer[0], text in answer[1]) == (code, True)
        assert stage.snapshot() == before


async def test_the_description_is_valid_openapi_and_every_read_in_it_answers():
    async with staged(http={"xmrig": True}) as stage:
        _, description = await stage.ask("GET", "/api/v1/openapi.json")
        validate(description)
        reads = [path for path, methods in description["paths"].items() if "get" in methods]
        assert {"/", "/metrics", "/healthz", "/api/v1/status", "/2/summary"} < set(reads)
        assert {(await stage.ask("GET", path))[0] for path in reads} == {200}


async def test_xmrigs_summary_is_served_only_when_asked_for():
    async with staged() as stage:
        assert (await stage.ask("GET", "/api.json"))[0] == 404
        await stage.use(http={"xmrig": True})
        _, summary = await stage.ask("GET", "/api.json")
    assert summary["hashrate"]["total"] == summary["hashrate"]["threads"][0] == [2.5e6] * 3
    assert summary["connection"]["pool"] == "first.example:3333"


@pytest.mark.parametrize(
    "request_", [b"\x16\x03\x01\x02\x00\x01\r\n\r\n", b"GET /\xff HTTP/9\r\n\r\n"]
)
async def test_what_is_not_http_is_refused_and_leaves_no_mark_in_the_log(request_, caplog):
    async with staged() as stage:
        reader, writer = await asyncio.open_connection("127.0.0.1", stage.port)
        writer.write(request_)
        assert b" 400 " in await reader.readline()
        writer.close()
    assert [each for each in caplog.records if each.levelno > logging.INFO] == []


async def test_a_solo_miner_sees_its_odds_and_its_best_hash():
    network = Target.from_bits(0x1C00FFFF)
    scene = scene_of(job=make_job(target=network, network_target=network, height=7))
    scene.hash(2**32, 1)
    scene.tell(BestHashFound(0, network.reached_by((0xFFFF << 205).to_bytes(32, "little"))))
    _, status = await get(scene, "/api/v1/status", now=1)
    (pool,) = status["pools"]
    assert (pool["height"], pool["network_difficulty"], pool["best_share"]) == (7, 256, 8)
    assert status["seconds_to_block"] == pytest.approx(256, rel=1e-4)


async def test_a_body_over_the_limit_is_refused_unread():
    async with staged() as stage:
        assert (await stage.ask("POST", "/api/v1/pause", data=bytes(2**16 + 1)))[0] == 413


async def test_a_reload_that_cannot_bind_keeps_the_address_and_the_token():
    async with staged() as stage:
        with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError):
            await stage.use(http={"listen": taken.getsockname()[1], "token": "new"})
        assert (await stage.order("pause"))[0] == 200


async def test_setting_the_wall_clock_back_changes_no_rate(monkeypatch):
    scene = scene_of()
    scene.hash(500, 5)
    monkeypatch.setattr(time, "time", lambda: -60)
    assert (await get(scene, "/api/v1/status", now=5))[1]["hashrate"] == 100
    measuring = ("engine/statistics", "devices", "opencl", "net")
    sources = [path for part in measuring for path in (PACKAGE / part).rglob("*.py")]
    assert sources
    assert [path.name for path in sources if "time.time(" in path.read_text()] == []


@pytest.mark.parametrize("route", ["pause", "resume"])
async def test_a_control_that_takes_no_body_refuses_one_that_says_anything(route):
    bodies = {"garbage": 400, '{"duty": 1}': 400, "[]": 400, "": 200, "{}": 200, "null": 200}
    async with staged() as stage:
        await stage.order("resume" if route == "pause" else "pause")
        for body, expected in bodies.items():
            status, _ = await stage.ask("POST", f"/api/v1/{route}", headers=TOKEN, data=body)
            was_obeyed = stage.limits.paused == (route == "pause")
            assert (status, was_obeyed) == (expected, expected == 200)
