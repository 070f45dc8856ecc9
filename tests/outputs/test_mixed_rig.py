"""No output passes off the sum of two algorithms' hashrates as the rate of one of them."""

import json

import pytest

from poolclient.events import DeviceReport, HashesDone
from poolclient.model.job import Outcome, Share, ShareStatus
from poolclient.model.states import DeviceState, PoolState
from poolclient.model.target import Target
from poolclient.outputs import metrics, systemd, xmrig
from poolclient.outputs.cgminer import replies
from poolclient.outputs.log import describe_rates, describe_stopped_devices
from poolclient.outputs.mqtt import topics
from tests.builders import SCRYPT, make_job
from tests.outputs.stage import mixed_scene, scene_of, staged
from tests.outputs.test_metrics import samples


@pytest.fixture
def now():
    scene = mixed_scene()
    job = make_job(algorithm=SCRYPT, target=Target(2**240 - 1))
    scene.settle(Outcome(Share(job, 0, 0, bytes(32), 0), ShareStatus.ACCEPTED), at=20)
    return scene.statistics.snapshot("rig", 20)


def test_status_keeps_rates_by_algorithm_and_says_which_device_mines_what(now):
    rates = {each.algorithm: (each.hashrate, each.hashrates.accepted) for each in now.algorithms}
    assert rates == {"scrypt": (3000, 65536 / 20), "sha256d": (2e6, 0)}
    assert [(pool.devices, pool.hashrate) for pool in now.pools] == [([0], 3000), ([1], 2e6)]
    work = [(device.state, device.algorithm, device.pool) for device in now.devices]
    assert work == [("mining", "scrypt", 0), ("mining", "sha256d", 1), ("unfit", None, None)]
    assert now.state == "mining"


def test_a_rate_does_not_reach_back_into_another_algorithm_but_the_totals_do():
    scene = scene_of()
    scene.hash(10**9, at=100)
    scene.tell(DeviceReport(0, DeviceState.MINING, algorithm="scrypt"), at=100)
    scene.hash(10**6, at=101)  # This is a late count from the earlier algorithm's last launch.
    scene.tell(HashesDone(0, "scrypt", 5000), at=110)
    now = scene.statistics.snapshot("rig", 110)
    assert (now.hashrates.last_15m, now.devices[0].hashrates.last_15m) == (500, 500)
    assert {each.algorithm: each.hashes for each in now.algorithms} == {
        "sha256d": 10**9 + 10**6,
        "scrypt": 5000,
    }
    assert (now.hashes, now.is_mixed) == (10**9 + 10**6 + 5000, False)


def test_the_log_and_systemd_give_one_rate_for_each(now):
    assert [line.partition(" (")[0] for line in describe_rates(now)] == [
        "scrypt 3.00 kH/s",
        "sha256d 2.00 MH/s",
    ]
    assert systemd.status_line(now).startswith(
        "mining scrypt at stratum+tcp://a.example:1: 3.00 kH/s, "
        "and sha256d at stratum+tcp://b.example:2: 2.00 MH/s; "
    )


def test_metrics_count_by_algorithm_and_name_each_devices_work(now):
    found = samples(metrics.render(now))
    assert found["algorithm_hashes_total", "scrypt"] == 60_000
    assert found["algorithm_hashes_total", "sha256d"] == 40e6
    assert found["algorithm_accepted_hashes_total", "scrypt"] == 65536
    assignments = [key[1:] for key in found if key[0] == "device_assignment_info"]
    assert assignments == [("scrypt", "0", "0"), ("sha256d", "1", "1")]
    assert (found["device_unfit", "scrypt", "1"], found["device_state", "2", "unfit"]) == (1, 1)


def test_mqtt_gives_each_algorithms_rate_and_each_devices_pool(now):
    state = topics.state(now)
    assert state["algorithms"]["sha256d"] == {"hashrate": 2e6, "accepted_hashrate": 0}
    assert state["devices"]["1"]["pool"] == "stratum+tcp://b.example:2"


def test_xmrigs_summary_gives_the_rate_of_the_one_algorithm_that_it_names(now):
    summary = xmrig.summary(now)
    assert (summary["algo"], summary["hashrate"]["total"]) == ("scrypt", [3000] * 3)
    assert summary["hashrate"]["threads"] == [[3000] * 3]


def test_xmrigs_backends_and_threads_count_that_algorithm_alone(now):
    (backend,) = xmrig.backends(now)
    assert (backend["algo"], backend["hashrate"]) == ("scrypt", [3000] * 3)
    for threads in (backend["threads"], xmrig.threads(now)["threads"]):
        assert [(each["index"], each["hashrate"]) for each in threads] == [(0, [3000] * 3)]


def test_cgminers_summary_gives_the_rate_of_the_one_algorithm_that_it_names(now):
    (summary,) = json.loads(replies.answer(b'{"command": "summary"}', now)[:-1])["SUMMARY"]
    wanted = {"Algorithm": "scrypt", "KHS av": 3, "KHS 5s": 3, "Total MH": 0.06}
    assert wanted.items() <= summary.items()


def test_cgminers_averages_do_not_reach_back_into_another_algorithm():
    scene = scene_of()
    scene.hash(10**9, at=100)
    scene.tell(DeviceReport(0, DeviceState.MINING, algorithm="scrypt"), at=100)
    scene.tell(HashesDone(0, "scrypt", 5000), at=110)
    now = scene.statistics.snapshot("rig", 110)
    (device,) = json.loads(replies.answer(b'{"command": "devs"}', now)[:-1])["DEVS"]
    assert device["KHS av"] == 0.5


def test_cgminers_api_does_not_call_an_unfit_device_alive(now):
    devices = json.loads(replies.answer(b'{"command": "devs"}', now)[:-1])["DEVS"]
    assert [(each["Status"], each["Algorithm"]) for each in devices] == [
        ("Alive", "scrypt"),
        ("Alive", "sha256d"),
        ("Dead", ""),
    ]


def test_a_device_that_idles_while_another_mines_says_what_is_wrong_with_its_pools():
    scene = mixed_scene()
    scene.change_pool(1, state=PoolState.FAILED, error="connection refused", devices=())
    unfit = {"scrypt": "too little memory"}
    scene.tell(DeviceReport(1, DeviceState.IDLE, algorithm="sha256d", unfit=unfit))
    now = scene.statistics.snapshot("rig", 20)
    assert (now.state, now.devices[0].reason) == ("mining", None)
    assert list(describe_stopped_devices(now)) == [
        "device 1 is idle: none of its pools has work for it (stratum+tcp://a.example:1: "
        "scrypt does not fit; stratum+tcp://b.example:2: connection refused)",
        "device 2 is unfit: it cannot mine scrypt: too little memory",
    ]


@pytest.mark.parametrize(
    ("allowed", "cause"),
    [((1, 2), "scrypt does not fit device 1, 2"), ((7,), "none of its devices is selected")],
)
async def test_a_pool_that_no_device_can_mine_says_so_and_cannot_be_chosen(allowed, cause):
    scene = mixed_scene()
    scene.change_pool(0, state=PoolState.STANDBY, devices=(), allowed=allowed)
    async with staged(scene) as stage:
        assert [pool.unusable for pool in stage.snapshot().pools] == [cause, None]
        status, text = await stage.order("pool", pool=0)
        assert (status, text.strip()) == (409, f"pool 0 cannot be mined: {cause}")
        assert stage.preferred is None
