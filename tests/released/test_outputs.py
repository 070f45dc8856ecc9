"""What a running daemon serves: HTTP, metrics, other miners' APIs and MQTT."""

import json

import pytest
import pytest_asyncio

from tests.programs import until
from tests.released.pins import assert_holds, assert_shape, changes, described, gather, released
from tests.released.rig import AVAILABILITY, DISCOVERY, STATE, running_rig

pytestmark = pytest.mark.asyncio(loop_scope="module")

HTTP, CGMINER, MQTT = released("http"), released("cgminer"), released("mqtt")
STATUS = "/api/v1/status"


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=["cpu", "card"])
async def shared_rig(request, tmp_path_factory):
    async with running_rig(tmp_path_factory.mktemp("rig"), request.param == "card") as rig:
        yield rig


@pytest_asyncio.fixture(loop_scope="module")
async def rig(shared_rig):
    """Each test finds it mining, with no order left over from another."""
    await shared_rig.json("POST", "/api/v1/resume")
    await shared_rig.json("POST", "/api/v1/pool", {"pool": 0})  # A chosen pool needs no probing.
    await shared_rig.json("POST", "/api/v1/power", {"duty": None, "watts": None})
    await shared_rig.mining()
    await shared_rig.json("POST", "/api/v1/pool", {"pool": None})
    return shared_rig


def for_this(rig, lists):
    return lists["always"] | (lists["with sensors"] if rig.has_sensors else {})


async def test_every_read_answers_with_no_token(rig):
    for route, media_type in HTTP["GET"].items():
        assert (route, *(await rig.ask("GET", route, token=None))[:2]) == (route, 200, media_type)
    assert (await rig.ask("GET", "/healthz"))[2] == "mining\n"


async def test_every_control_needs_the_token_and_answers_with_the_status(rig):
    for route in HTTP["POST"]:
        assert (await rig.ask("POST", route, token=None))[0] == 401
    for route, body, result in [
        ("pause", None, {"state": "paused", "pause_reasons": ["operator"]}),
        ("resume", None, {"pause_reasons": []}),
        ("power", {"duty": 0.25}, {"power": {"target_duty": 0.25}}),
        ("power", {"watts": 0}, {"power": {"target_watts": 0}, "pause_reasons": ["power"]}),
        ("power", {"duty": None}, {"power": {"target_duty": 1, "target_watts": 0}}),
        ("pool", {"pool": 1}, {"pools": [{"chosen": False}, {"chosen": True}]}),
        ("pool", {"pool": None}, {"pools": [{"chosen": False}, {"chosen": False}]}),
    ]:
        assert_holds(result, now := await rig.json("POST", f"/api/v1/{route}", body))
        assert_shape(released("status"), now)
    assert (await rig.ask("POST", "/api/v1/pool", {"pool": "first"}))[0] == 400
    assert (await rig.ask("POST", "/api/v1/pool", {"pool": 2}))[0] == 409


async def test_the_description_has_every_route_field_type_and_state(rig):
    def parts(route):
        content = document["paths"][route]["get"]["responses"]["200"]["content"]
        return list(described(document, content["application/json"]["schema"]))

    document = await rig.json("GET", "/api/v1/openapi.json")
    for method in ("GET", "POST"):
        for route in set(HTTP[method]) - {"/api/v1/openapi.json"}:
            assert method.lower() in document["paths"][route]
    for name in ("status", "history"):
        found = gather((path, part["type"]) for path, part in parts(f"/api/v1/{name}"))
        assert list(changes(released(name), found)) == []
    values = gather((path, each) for path, part in parts(STATUS) for each in part.get("enum", ()))
    for path, listed in HTTP["values"].items():
        assert set(listed.split()) <= values[path], path


async def test_status(rig):
    assert_shape(released("status"), now := await rig.json("GET", STATUS))
    pool = {"url": f"stratum+tcp://{rig.pool.address}", "algorithm": "sha256d"}
    pools = [pool | {"user": "worker", "difficulty": rig.difficulty}, pool | {"user": "backup"}]
    assert_holds({"name": "attic", "pools": pools, "power": {"temperature_limit": 120}}, now)
    if rig.has_sensors:
        card = {"pci_address": "0000:01:00.0", "temperature": 61, "fan": 0.5}
        assert_holds({"devices": [card], "power": {"has_sensors": True}}, now)
        assert {"temperature", "power"} <= set(now["devices"][0]["sensors"])


async def test_the_status_command(rig, tmp_path):
    (file := tmp_path / "empty.toml").touch()
    flags = ("--http", rig.url.removeprefix("http://"), "-c", file, "--config", file, "--json")
    status = await rig.programs.run("status", *flags)
    assert status.code == 0, status.err
    assert_shape(released("status"), json.loads(status.out))


async def test_history(rig):
    assert_shape(released("history"), await rig.json("GET", "/api/v1/history"))


async def test_xmrig_summary(rig):
    for route in ("/1/summary", "/2/summary", "/api.json"):
        assert_shape(released("xmrig"), summary := await rig.json("GET", route))
        assert_holds({"worker_id": "attic", "algo": "sha256d", "paused": False}, summary)
        assert len(summary["hashrate"]["total"]) == len(summary["hashrate"]["threads"][0]) == 3


async def test_metrics(rig):
    samples, lists = await rig.metrics(), released("metrics")
    for name, listed in for_this(rig, lists).items():
        kind, *labels = listed.split()
        own = [(its_kind, sample) for its_kind, sample in samples if sample.name == name]
        assert own, f"{name} is gone"
        assert {its_kind for its_kind, _ in own} == {kind}, name
        assert all(set(labels) <= set(sample.labels) for _, sample in own), name
    values = gather(
        (f"{sample.name} {label}", value)
        for _, sample in samples
        for label, value in sample.labels.items()
    )
    for label, listed in lists["label values"].items():
        assert set(listed.split()) <= values[label], label


async def test_cgminer_api(rig):
    for command, listed in CGMINER["commands"].items():
        reply = await rig.cgminer_json(command)
        assert_shape(CGMINER["every reply"], reply)
        assert_holds({"STATUS": [{"STATUS": "S", "Code": listed["code"]}]}, reply)
        assert_shape(listed["row"], reply[command.upper()][0])
        assert set(listed["row"]) <= await rig.cgminer_keys(command), command
    joined = await rig.cgminer_json("summary+devs")
    assert_holds({"summary": [{"SUMMARY": [{}]}], "devs": [{"DEVS": [{}]}]}, joined)
    for command, code in {"switchpool": 45, "nonsense": 14}.items():
        assert_holds({"STATUS": [{"STATUS": "E", "Code": code}]}, await rig.cgminer_json(command))


async def test_mqtt_state_and_discovery(rig):
    await until(lambda: rig.latest.get(AVAILABILITY) == "online")
    state, discovery = await rig.published(STATE), await rig.published(DISCOVERY)
    assert_shape(MQTT["state"], state | {"devices": list(state["devices"].values())})
    assert list(state["devices"]) == [str((await rig.mining())["devices"][0]["number"])]
    assert_holds(MQTT["discovery"], discovery)
    assert_holds(for_this(rig, MQTT["entities"]), discovery["components"])


async def test_mqtt_commands(rig):
    second = f"1 stratum+tcp://{rig.pool.address}"
    for command, payload, result in [
        ("mining", "OFF", {"mining": "OFF", "state": "paused"}),
        ("mining", "ON", {"mining": "ON"}),
        ("watts", "0", {"target_watts": 0}),
        ("watts", "None", {"target_watts": 1000 if rig.has_sensors else None}),
        ("duty", "35", {"target_duty": 35}),
        ("pool", second, {"chosen_pool": second}),
        ("pool", "automatic", {"chosen_pool": "automatic"}),
    ]:
        await rig.watcher.publish(f"poolclient/den/{command}/set", payload, qos=1)
        await rig.published(STATE, **result)
