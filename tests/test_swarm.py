"""Tests the swarm at the strict built-in pools, whose own counts are the expected values."""

import asyncio
import contextlib
import json
import logging
import statistics
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.algorithms import parse_algorithm
from poolclient.config.pool import Pool
from poolclient.config.url import PoolUrl
from poolclient.config.values import Address
from poolclient.engine.solver import open_solver
from poolclient.protocols.common.testpool.faults import Fault
from poolclient.protocols.registry import pool_type
from poolclient.protocols.stratum_v2.testpool.pool import StratumV2Pool
from poolclient.settings.tuning import TuningSettings
from poolclient.swarm import Load, Swarm, prepare_for
from poolclient.swarm.member import Member
from poolclient.swarm.percentiles import Delays
from poolclient.swarm.tally import MOST_REASONS, Tally
from poolclient.tasks import end_all
from tests.builders import SHA256D, make_job, slow_case
from tests.programs import free_ports, until


@contextlib.asynccontextmanager
async def strict_pool(algorithm=SHA256D, hashes_per_share=8):
    kind = pool_type(algorithm)
    pool = kind(algorithm, kind.difficulty_for(algorithm, hashes_per_share), 3600)
    async with pool.listening(Address("127.0.0.1", 0)) as pool.address:
        yield pool


async def swarm_at(pool, load, meanwhile):
    """Run a swarm until the coroutine function `meanwhile`, which is given the swarm, returns."""
    stop = asyncio.Event()
    async with open_solver(None, None, TuningSettings()) as solver:
        swarm = Swarm(Pool(PoolUrl(pool.address), pool.algorithm, "me"), load, solver)
        running = asyncio.create_task(swarm.run(stop))
        try:
            await meanwhile(swarm)
        finally:
            stop.set()
        return await running


@pytest.mark.parametrize("name", [slow_case("cn/0"), slow_case("etchash"), slow_case("autolykos2")])
async def test_other_protocols_take_its_shares(name):
    async with strict_pool(parse_algorithm(name), 1) as pool:
        report = await swarm_at(
            pool, Load(3, 60, 1), lambda _: until(lambda: pool.tally.accepted >= 3)
        )
    assert (report.logged_in, report.rejected, pool.tally.refused) == (3, 0, {})


async def test_each_miner_has_its_own_login_and_sends_valid_shares(caplog):
    caplog.set_level(logging.INFO, "poolclient.testpool")

    def senders():
        return {line.partition(":")[0] for line in caplog.messages if "accepted a share" in line}

    async with strict_pool() as pool:
        report = await swarm_at(
            pool, Load(12, 60, 0.05), lambda _: until(lambda: len(senders()) == 12)
        )
    logins = {line.split()[-1] for line in caplog.messages if "logged in as" in line}
    assert logins == {f"me.{number}" for number in range(1, 13)}
    assert (report.logged_in, report.connections, report.failures) == (12, 12, {})
    assert report.shares_sent == report.accepted == pool.tally.accepted <= report.shares_due
    assert not pool.tally.refused
    assert report.answer_delay.count == report.accepted
    assert report.job_spread is report.storm_delay is None


async def test_a_new_block_is_timed_at_every_miner_but_the_first():
    async def find_a_block(swarm):
        await until(lambda: swarm.report().logged_in == 5)
        pool.set_difficulty(2 * pool.difficulty)  # This sends a job for the same block.
        pool.move_tip()
        await until(lambda: (spread := swarm.report().job_spread) and spread.count >= 4)

    async with strict_pool() as pool:
        report = await swarm_at(pool, Load(5, 60, 30), find_a_block)
    assert report.job_spread.count == 4


async def test_a_storm_reconnects_every_miner_and_is_no_failure():
    async def storm(swarm):
        await until(lambda: swarm.report().logged_in == 6)
        swarm.storm()
        await until(lambda: (delay := swarm.report().storm_delay) and delay.count == 6)
        so_far = pool.tally.accepted
        await until(lambda: pool.tally.accepted > so_far + 6)

    async with strict_pool() as pool:
        report = await swarm_at(pool, Load(6, 60, 0.05), storm)
    assert (report.connections, report.failures, pool.tally.refused) == (12, {}, {})


async def test_rejections_are_counted_by_reason_and_never_as_accepted():
    async with strict_pool() as pool:
        refusing = asyncio.create_task(pool.inject(Fault.REFUSE, 60))
        report = await swarm_at(
            pool, Load(3, 60, 0.02), lambda _: until(lambda: pool.tally.refused_on_purpose > 5)
        )
        refusing.cancel()
    assert (report.accepted, report.rejected) == (0, pool.tally.refused_on_purpose)
    assert [("refused on purpose" in reason, n) for reason, n in report.rejections.items()] == [
        (True, report.rejected)
    ]


async def test_it_says_when_the_difficulty_is_too_high(monkeypatch):
    monkeypatch.setattr("poolclient.swarm.MEASURING_SECONDS", 0.01)
    async with strict_pool(hashes_per_share=2**50) as pool:
        report = await swarm_at(
            pool,
            Load(2, 60, 1),
            lambda swarm: until(
                lambda: (
                    swarm.report().hashrate_needed > 2**50 * 1.5
                    and swarm.report().difficulty_too_high
                )
            ),
        )
    assert report.hashrate_needed == pytest.approx(2 * 2**50, rel=0.05)
    assert (report.shares_sent, report.difficulty_too_high) == (0, True)


@pytest.mark.parametrize(
    ("load", "due"),
    [
        (Load(2000, 60, 10), 12_000),
        (Load(1, 5, 10), 1),
        # The two miners' shares are due at 0, 10, 20 and 30, and at 10 + 5, 25 and 35.
        (Load(2, 40, 10, ramp=20), 7),
    ],
)
def test_the_shares_due(load, due):
    assert load.shares_due(load.seconds) == due


@given(st.lists(st.floats(1e-6, 100), min_size=1))
def test_percentiles_are_those_of_the_whole_list(seconds):
    delays = Delays()
    for each in seconds:
        delays.add(each)
    found = delays.percentiles()
    assert found.count == len(seconds)
    assert found.p50 == pytest.approx(statistics.median_low(seconds), rel=0.005)
    assert found.p50 <= found.p90 <= found.p99 <= found.max == pytest.approx(max(seconds), 0.005)


def test_a_pool_that_gives_endless_reasons_and_blocks_fills_no_memory():
    tally = Tally()
    for number in range(300):
        tally.add_failure(f"reason {number}")
        tally.add_failure(f"low difficulty share of 0.{number}")
        tally.add_job(make_job(previous_hash=number.to_bytes(32)), make_job(), 0)
    assert len(tally.failures) == MOST_REASONS + 1
    assert tally.failures["low difficulty share of …"] == 300
    tally.add_job(make_job(previous_hash=bytes(32)), make_job(), 1)
    assert tally.job_spread.percentiles() is None


def test_an_address_in_a_reason_stays_whole():
    tally = Tally()
    tally.add_failure("move to 10.0.0.12:3333, since 0.25 is too low.")
    assert list(tally.failures) == ["move to 10.0.0.12:3333, since … is too low."]


async def test_no_share_is_sent_once_the_time_is_up():
    async def search(lease):
        leases.append(lease)
        return [SimpleNamespace(job=lease.job)]

    leases, tally = [], Tally()
    solver = SimpleNamespace(lease_size=lambda job: 1, search=search)
    async with strict_pool() as pool:
        member = Member(Pool(PoolUrl(pool.address), SHA256D, "me"), 0.001, tally)
        jobs = member.stay_connected(0), member.send_shares(0, 0, solver, asyncio.Semaphore())
        tasks = [asyncio.create_task(job) for job in jobs]
        await until(lambda: len(leases) > 2)
        await end_all(tasks)
    assert tally.submitted == 0


async def test_the_pools_height_is_prepared_for_before_the_clock_starts():
    async def prepare(algorithm):
        prepared.append(algorithm)

    prepared, algorithm = [], parse_algorithm("autolykos2")
    async with strict_pool(algorithm) as pool:
        settings = Pool(PoolUrl(pool.address), algorithm, "me")
        await prepare_for(settings, SimpleNamespace(prepare=prepare))
    assert [each.is_settled for each in (algorithm, *prepared)] == [False, True]


async def test_the_command_explains_the_silence_of_a_pool_that_answers_in_batches(programs):
    kind = StratumV2Pool
    pool = kind(SHA256D, kind.difficulty_for(SHA256D, 8), 3600, batch=1000)
    async with pool.listening(Address("127.0.0.1", 0)) as address:
        swarm = await programs.start(
            *(
                "swarm",
                "-a",
                "sha256d",
                "-o",
                pool.url(address).with_key,
                "-u",
                "me",
                "--no-opencl",
            ),
            *("--miners", "3", "--share-interval", "0.2", "--json"),
        )
        await until(lambda: pool.tally.accepted >= 3)
        assert await swarm.stop() == 0
    assert json.loads(swarm.out)["unanswered"] == pool.tally.accepted
    assert "filled a batch" in swarm.err


async def test_the_command_finds_its_shares_on_a_device(programs):
    async with strict_pool(parse_algorithm("scrypt"), 32) as pool:
        swarm = await programs.start(
            *("swarm", "-a", "scrypt", "-o", str(pool.address), "-u", "me", "-t", "1", "--json"),
            *("--miners", "40", "--share-interval", "1", "--ramp", "0.2", "--storm", "0.3"),
        )
        await swarm.logs("reconnect storm")
        so_far = pool.tally.accepted
        await until(lambda: pool.tally.accepted >= so_far + 20)
        assert await swarm.stop() == 0
    assert "hashing on device" in swarm.err
    report = json.loads(swarm.out)
    assert 20 <= report["accepted"] <= pool.tally.accepted
    assert not pool.tally.refused


async def test_the_command_fails_only_if_no_miner_could_log_in(programs):
    (port,) = free_ports(1)
    swarm = await programs.start(
        *("swarm", "-a", "sha256d", "-o", f"127.0.0.1:{port}", "-u", "me", "--no-opencl"),
        *("--miners", "3", "--time-limit", "0.5"),
    )
    assert await swarm.ended() == 1
    assert "no miner could log in" in swarm.err
