"""Feeds the statistics with events on a simulated clock, and reads the list of problems."""

import pickle
import random
from dataclasses import replace

import pytest

from poolclient.engine.statistics import Statistics
from poolclient.events import (
    BrokerChanged,
    DeviceReport,
    DevicesListed,
    DutyChanged,
    HardwareError,
    HashesDone,
    HitsDiscarded,
    LimitsChanged,
    PoolReport,
    PoolsChanged,
    ReloadFinished,
    SensorRead,
    ShareFound,
    ShareSettled,
)
from poolclient.model.device import Reading
from poolclient.model.job import Outcome, Share, ShareStatus
from poolclient.model.states import DeviceState, Hold, Limits, PoolState
from poolclient.model.target import Target
from tests.builders import CARD, SCRYPT, SHA256D, make_job

ACCEPTED, REJECTED, STALE, DISCARDED, UNANSWERED = ShareStatus
UNIX_START = 1_800_000_000
HASHES_A_SHARE = 2**10
TARGET = Target(2**246 - 1)


class WallClock:
    def __init__(self):
        self.time = UNIX_START

    def __call__(self):
        return self.time


class Rig:
    """Two devices that mine pool://first, and pool://backup on standby."""

    def __init__(self, **first):
        self.now, self.wall_clock = 0, WallClock()
        self.statistics = Statistics(0, self.wall_clock)
        self.jobs = [make_job(pool=number, target=TARGET) for number in range(2)]
        self.pools = [PoolReport(0, "pool://first", "me", SHA256D, **first)]
        self.pools.append(PoolReport(1, "pool://backup", "me", SHA256D))
        self.tell(DevicesListed((CARD, replace(CARD, number=1))))
        self.tell(*(DeviceReport(n, DeviceState.MINING, algorithm="sha256d") for n in (0, 1)))
        self.mine(0)

    def tell(self, *events):
        for event in events:
            self.statistics.record(event, self.now)

    def change(self, place, **changes):
        self.pools[place] = replace(self.pools[place], **changes)
        self.wait(0)

    def mine(self, place, devices=(0, 1)):
        job = self.jobs[place]
        self.change(place, state=PoolState.CONNECTED, job=job, devices=devices, error=None)

    def drop(self, place, error="connection refused", state=PoolState.FAILED):
        self.change(place, state=state, job=None, devices=(), error=error)

    def wait(self, seconds):
        self.now += seconds
        self.wall_clock.time += seconds
        self.tell(PoolsChanged(tuple(self.pools)))

    def find(self, place=0):
        share = Share(self.jobs[place], 0, 0, bytes(32), 0)
        self.tell(ShareFound(share))
        return share

    def settle(self, share, status, **more):
        self.tell(ShareSettled(Outcome(share, status, "banned", **more), None))

    def answer(self, status, count, place=0, every=1, **more):
        for _ in range(count):
            self.settle(self.find(place), status, **more)
            self.wait(every)

    def hash(self, shares, batch_done=1):
        self.tell(HashesDone(0, "sha256d", shares * HASHES_A_SHARE, batch_done))

    @property
    def problems(self):
        return self.statistics.snapshot("rig", self.now).problems

    @property
    def kinds(self):
        return [problem.kind for problem in self.problems]

    @property
    def only(self):
        (problem,) = self.problems
        return problem


@pytest.fixture
def rig():
    return Rig()


def test_rejections_show_within_15_s_whatever_came_before_and_end_with_three_acceptances(rig):
    rig.answer(ACCEPTED, 300)
    rig.answer(REJECTED, 12)
    assert (rig.only.kind, rig.only.severity, rig.only.pool) == ("shares_rejected", "error", 0)
    assert rig.only.message.startswith('pool://first rejects every share: "banned". Check')
    rig.answer(ACCEPTED, 2)
    assert rig.kinds == ["shares_rejected"]
    rig.answer(ACCEPTED, 1)
    assert rig.problems == []


def test_a_rejecting_pool_is_one_unbroken_problem_through_every_failover(rig):
    rig.answer(REJECTED, 20)
    since = rig.only.since
    for failback_delay in (30, 60, 900):
        rig.drop(0, "it refuses nearly every share")
        rig.wait(25)
        assert (rig.only.kind, rig.only.since) == ("shares_rejected", since)
        rig.mine(1)
        rig.change(0, state=PoolState.PROBING, job=rig.jobs[0])
        rig.answer(ACCEPTED, 10, place=1, every=failback_delay / 10)
        assert rig.only.message.endswith("Mining at the backup pool://backup meanwhile.")
        rig.drop(1, None, PoolState.STANDBY)
        rig.mine(0)
        assert rig.only.since == since
        rig.answer(REJECTED, 20)
    rig.answer(ACCEPTED, 3)
    assert rig.problems == []


@pytest.mark.parametrize("over_shares", [True, False])
def test_a_rejecting_pool_that_also_goes_down_says_both(rig, over_shares):
    rig.answer(REJECTED, 20)
    rig.change(0, failed_over_shares=over_shares)
    rig.drop(0, "no route")
    assert rig.only.message.endswith("its connection fails too: no route.") != over_shares


def test_a_rejecting_pool_is_no_problem_once_the_operator_has_chosen_another(rig):
    rig.answer(REJECTED, 20)
    rig.drop(0, None, PoolState.STANDBY)
    assert rig.kinds == ["shares_rejected"]
    rig.change(1, chosen=True)
    rig.mine(1)
    rig.wait(60)
    assert rig.problems == []


def test_a_burst_of_rejections_is_no_problem(rig):
    for _ in range(3):
        rig.answer(REJECTED, 40, every=0.1)
        rig.wait(60)
        assert rig.problems == []
        rig.answer(ACCEPTED, 3)


@pytest.mark.parametrize(("fraction", "kinds"), [(0.05, []), (0.5, ["shares_rejected"])])
def test_a_steady_fraction_of_stale_shares_gives_a_steady_answer(rig, fraction, kinds):
    luck = random.Random(1)
    for count in range(600):
        rig.answer(STALE if luck.random() < fraction else ACCEPTED, 1, every=3)
        if count > 100 and count % 5 == 0:
            assert rig.kinds == kinds
    assert all("too late" in problem.message for problem in rig.problems)
    rig.answer(ACCEPTED, 25)
    assert rig.problems == []


def test_the_diagnosis_is_the_cure(rig):
    rig.change(0, advice="it hashes our shares with scrypt: use -a scrypt")
    rig.answer(REJECTED, 10)
    assert rig.only.message.endswith("It hashes our shares with scrypt: use -a scrypt.")


def test_one_rejected_block_is_a_problem_and_a_lost_race_is_not(rig):
    rig.jobs[0] = replace(rig.jobs[0], network_target=TARGET)
    rig.answer(STALE, 20)
    assert rig.problems == []
    rig.answer(REJECTED, 1)
    assert rig.only.message.startswith('pool://first rejected our block: "banned"')
    rig.wait(3600)
    assert rig.problems == []


def find_unanswered(rig, count, every=1):
    shares = []
    for _ in range(count):
        shares.append(rig.find())
        rig.wait(every)
    return shares


def test_ignored_shares_show_within_15_s_and_outlast_the_connection(rig):
    find_unanswered(rig, 14)
    since = rig.only.since
    rig.drop(0, "it has answered no share for 40 s")
    rig.wait(20)
    rig.mine(0)
    assert (rig.only.kind, rig.only.since) == ("shares_ignored", since)
    rig.answer(ACCEPTED, 1)
    assert rig.problems == []


@pytest.mark.parametrize(
    ("in_batches", "count", "every", "awaited_batch", "kinds"),
    [
        (False, 1, 40, False, ["shares_ignored"]),
        (False, 50, 0.01, False, []),
        (True, 9, 60, True, []),
        (True, 20, 3, False, ["shares_ignored"]),
    ],
)
def test_shares_left_at_a_connections_end(in_batches, count, every, awaited_batch, kinds):
    rig = Rig(answers_in_batches=in_batches)
    shares = find_unanswered(rig, count, every)
    assert rig.problems == []
    for share in shares:
        rig.settle(share, UNANSWERED, awaited_batch=awaited_batch)
    rig.drop(0)
    rig.mine(0)
    rig.wait(60)
    assert rig.kinds == kinds


def test_a_pool_that_never_answers_is_no_problem(rig):
    for _ in range(200):
        rig.hash(1)
        rig.answer(UNANSWERED, 1, every=10, delivered=True)
    assert rig.problems == []


def test_no_pool_at_all_names_each_cause_but_a_start_or_a_reconnection_is_no_problem(rig):
    rig.drop(0, None, PoolState.CONNECTING)
    rig.wait(25)
    rig.drop(0, "it closed the connection")
    rig.wait(3)
    assert rig.problems == []
    rig.drop(1, "no such host")
    rig.wait(10)
    assert (rig.only.kind, rig.only.severity) == ("no_pool", "error")
    assert "first: it closed the connection; pool://backup: no such host" in rig.only.message
    rig.mine(0)
    rig.wait(6)
    assert rig.problems == []


def test_a_backup_is_a_problem_until_mining_returns(rig):
    rig.drop(0)
    rig.mine(1)
    rig.wait(6)
    assert (rig.only.kind, rig.only.pool) == ("backup_pool", 0)
    assert "pool://backup, because pool://first failed: connection refused" in rig.only.message
    rig.change(0, state=PoolState.PROBING)
    assert "answers again" in rig.only.message
    rig.change(1, chosen=True)
    rig.wait(6)
    assert rig.problems == []


def test_a_pause_changes_the_words_about_a_backup_but_not_the_problem(rig):
    paused = Limits(paused=True, holds=(Hold("desk", 0, None),))
    rig.tell(LimitsChanged(paused))
    rig.drop(0)
    rig.mine(1)
    rig.wait(6)
    since = rig.only.since
    for limits, words in [(paused, "Connected to"), (Limits(), "Mining at")] * 2:
        rig.tell(LimitsChanged(limits))
        rig.wait(60)
        assert rig.only.message.startswith(f"{words} the backup pool://backup, because")
        assert rig.only.since == since
    rig.tell(*(DeviceReport(number, DeviceState.PREPARING) for number in (0, 1)))
    rig.wait(1)
    assert rig.only.message.startswith("Connected to the backup")


def test_a_device_whose_only_pool_is_down_is_idle(rig):
    rig.change(1, allowed=(1,))
    rig.change(0, allowed=(0,), devices=(0,))
    rig.drop(1)
    rig.wait(10)
    assert (rig.only.kind, rig.only.device) == ("device_idle", 1)


def test_a_job_that_stays_used_up_is_a_problem(rig):
    rig.tell(DeviceReport(1, DeviceState.IDLE))
    rig.wait(30)
    assert rig.problems == []
    rig.wait(30)
    assert (rig.only.kind, rig.only.device, rig.only.pool) == ("device_idle", 1, 0)


def test_an_outage_that_keeps_returning_becomes_one_problem(rig):
    beginnings = []
    for _ in range(8):
        rig.drop(0)
        rig.wait(20)
        beginnings.append(rig.only.since)
        rig.mine(0)
        rig.wait(30)
    assert len(set(beginnings[3:])) == 1
    assert rig.only.message.endswith("It has cleared for now.")
    rig.wait(300)
    assert rig.problems == []


def test_a_device_that_keeps_freezing_is_one_problem_and_an_error_in_quarantine(rig):
    frozen = "it has been frozen for 20 s"
    for _ in range(4):
        rig.tell(DeviceReport(1, DeviceState.RESTARTING, frozen))
        assert (rig.only.severity, rig.only.since) == ("warning", UNIX_START)
        rig.tell(DeviceReport(1, DeviceState.MINING))
        rig.wait(25)
    rig.tell(DeviceReport(1, DeviceState.FAILED, f"quarantined; the last: {frozen}"))
    assert (rig.only.kind, rig.only.severity, rig.only.device) == ("device_failed", "error", 1)
    assert frozen in rig.only.message
    rig.tell(DevicesListed((CARD,)))
    assert rig.problems == []


def test_a_device_is_unfit_only_for_a_pool_that_it_would_prefer(rig):
    rig.change(1, algorithm=SCRYPT)
    rig.tell(DeviceReport(1, DeviceState.MINING, unfit={"scrypt": "too little memory"}))
    assert rig.problems == []
    rig.change(1, chosen=True)
    assert (rig.only.kind, rig.only.severity) == ("device_unfit", "warning")
    assert "cannot mine scrypt at pool://backup: too little memory" in rig.only.message
    rig.tell(DeviceReport(1, DeviceState.UNFIT, "it cannot mine scrypt: too little memory"))
    assert (rig.only.kind, rig.only.severity) == ("device_unfit", "error")


def test_a_device_that_keeps_resting_to_cool_is_one_problem(rig):
    for _ in range(5):
        for duty, is_hot in ((0, True), (1, False)):
            rig.tell(DutyChanged(0, duty, is_hot))
            rig.wait(0)
            rig.wait(50)
            assert (rig.only.kind, rig.only.since) == ("device_hot", UNIX_START)
    rig.wait(120)
    assert rig.problems == []


@pytest.mark.parametrize(("limit", "kinds"), [(None, ["device_hot"]), (100, [])])
def test_a_gpu_at_95_degrees_is_hot_unless_its_limit_allows_that(rig, limit, kinds):
    rig.tell(SensorRead(0, Reading(temperature=95), None), LimitsChanged(Limits(temperature=limit)))
    rig.wait(30)
    assert rig.kinds == kinds


def test_hardware_errors_count_only_while_they_are_recent(rig):
    for _ in range(3):
        rig.wait(3600)
        rig.tell(HardwareError(1))
    assert rig.problems == []
    rig.tell(HardwareError(1))
    assert (rig.only.kind, rig.only.device) == ("hardware_errors", 1)
    rig.wait(600)
    rig.wait(60)
    assert rig.problems == []


def test_the_controls_problems_are_listed_after_errors_and_by_age(rig):
    rig.tell(LimitsChanged(Limits(is_fallback=True)))
    rig.wait(1)
    rig.tell(BrokerChanged("mqtt://broker:1883", error="refused"))
    rig.wait(20)
    assert rig.problems == []
    rig.tell(ReloadFinished("bad \x1b[2J duty"), DeviceReport(0, DeviceState.FAILED, "dead"))
    rig.wait(120)
    assert rig.kinds == ["device_failed", "power_fallback", "broker_down", "reload_failed"]
    assert r"bad \x1b[2J duty" in rig.problems[-1].message
    rig.tell(LimitsChanged(Limits()), BrokerChanged(None), ReloadFinished(None))
    assert rig.kinds == ["device_failed"]


@pytest.mark.parametrize(
    ("hold", "hours", "cure"),
    [
        (Hold("operator", 0), 3, None),
        (Hold("operator", 0), 5, "'poolclient resume'"),
        (Hold("operator", 0, until=1e6), 100, None),
        (Hold("desk", 0), 14, None),
        (Hold("desk", -86400), 1, "'poolclient resume --hold desk'"),
    ],
)
def test_a_hold_is_forgotten_if_it_has_no_end_and_has_lasted_long(rig, hold, hours, cure):
    rig.tell(LimitsChanged(Limits(paused=True, holds=(hold,))))
    rig.wait(hours * 3600)
    assert rig.kinds == (["forgotten_pause"] if cure else [])
    assert all(cure in problem.message for problem in rig.problems)


def test_a_stop_by_schedule_is_no_problem_even_with_the_memory_given_back(rig):
    rig.tell(LimitsChanged(Limits(paused=True)), DutyChanged(0, 0, False))
    rig.tell(DeviceReport(0, DeviceState.PAUSED))
    rig.wait(5 * 86400)
    assert rig.problems == []


def test_a_problem_keeps_its_date_when_the_clock_is_set_and_its_pool_when_pools_move(rig):
    rig.answer(REJECTED, 10)
    before = rig.only
    assert before.since + before.seconds == UNIX_START + 10
    rig.wall_clock.time += 86400
    rig.pools.reverse()
    rig.wait(5)
    assert (rig.only.since, rig.only.seconds) == (before.since, before.seconds + 5)
    assert rig.only.pool == 1


def test_a_snapshot_writes_nothing(rig):
    rig.hash(1)
    rig.answer(ACCEPTED, 1)
    rig.answer(REJECTED, 10)
    rig.tell(DeviceReport(1, DeviceState.RESTARTING, "dead"), DeviceReport(1, algorithm="scrypt"))
    before = pickle.dumps(rig.statistics)
    assert len(rig.problems) == 2
    assert len(rig.statistics.snapshot("rig", rig.now + 61).problems) == 1
    assert pickle.dumps(rig.statistics) == before


def mine_for(rig, seconds, finds, luck):
    """Hash enough for one share every 5 s, and find the fraction `finds` of those shares."""
    for _ in range(seconds // 5):
        rig.hash(1)
        elapsed = 0
        while (elapsed := elapsed + luck.expovariate(finds)) < 1:
            rig.settle(rig.find(), ACCEPTED)
        rig.wait(5)


def test_a_device_that_misses_most_shares_is_noticed_and_forgiven(rig):
    luck = random.Random(2)
    mine_for(rig, 1500, 1, luck)
    assert rig.problems == []
    mine_for(rig, 1200, 0.3, luck)
    assert (rig.only.kind, rig.only.pool) == ("low_pool_rate", 0)
    assert "miss shares" in rig.only.message
    mine_for(rig, 2500, 1, luck)
    assert rig.problems == []


def test_a_lasting_flood_of_discarded_shares_asks_for_a_higher_difficulty(rig):
    def flood(seconds):
        for _ in range(seconds // 20):
            rig.hash(200)
            rig.tell(HitsDiscarded(rig.jobs[0], 199))
            rig.answer(ACCEPTED, 1, every=20)

    flood(60)
    assert rig.problems == []
    flood(300)
    assert "higher difficulty" in rig.only.message


def test_shares_are_not_expected_of_an_unfinished_batch(rig):
    for tenth in range(1, 10):
        rig.hash(50, batch_done=tenth / 10)
        rig.wait(100)
        assert rig.problems == []


def test_the_shares_that_a_pool_rejected_are_not_held_against_its_rate_afterwards(rig):
    for status in [REJECTED] * 100 + [ACCEPTED] * 40:
        rig.hash(1)
        rig.answer(status, 1, every=10)
    assert rig.problems == []
