"""Tests the whole daemon, as a child process, against the strict built-in pool."""

import contextlib
import os
import re
import signal
import socket
from decimal import Decimal
from pathlib import Path

import aiohttp
import pytest

from poolclient.algorithms import parse_algorithm
from poolclient.config.values import Address
from poolclient.devices.process import discover_devices
from poolclient.protocols.common.testpool.base import Code
from poolclient.protocols.cryptonote.testpool import CryptoNotePool
from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import SCRYPT, SHA256D
from tests.programs import lacks, until

LOOPBACK = Address("127.0.0.1", 0)
EASY = Decimal("0.01")


def accepted(count):
    return lambda status: status["shares"]["accepted"] >= count


def invalid(pool):
    return {code: count for code, count in pool.tally.refused.items() if code != Code.STALE}


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.fixture
async def pool():
    pool = StratumPool(SCRYPT, EASY, job_interval=1000)
    async with pool.listening(LOOPBACK) as pool.address:
        yield pool


async def test_status_agrees_with_the_pool_and_sigterm_ends_it_cleanly(programs, pool):
    miner = await programs.mine(pool.address, "-p", "hunter2", "--name", "attic", "--protocol-dump")
    status = await miner.status(accepted(10))
    assert await miner.get("/healthz") == (200, "mining\n")
    pid = status["devices"][0]["pid"]
    assert is_running(pid)

    pool.set_difficulty(Decimal(10**9))
    status = await miner.status(
        lambda now: (
            now["pools"][0]["difficulty"] == 10**9
            and now["shares"]["accepted"] == pool.tally.accepted
        )
    )
    assert status["accepted_hashes"] == pytest.approx(status["shares"]["accepted"] * 655.37, 1e-3)
    address = re.search(r"status at http://([^/]+)", miner.out)[1]
    assert "'attic'" in (await programs.run("status", "--http", address)).out

    assert await miner.stop() == 0
    assert "stopped after" in miner.out
    assert "hunter2" not in miner.out + miner.err + str(status)
    assert not is_running(pid)
    assert not pool.tally.refused


@pytest.mark.parametrize("size", [0, 8])
async def test_jobs_that_change_all_the_time_give_no_invalid_share(programs, size):
    pool = StratumPool(SHA256D, Decimal("0.00005"), job_interval=0.2, extranonce2_size=size)
    async with pool.listening(LOOPBACK) as address:
        miner = await programs.mine(address, "--shares", 100, algorithm="sha256d")
        assert await miner.ended() == 0
    assert pool.tally.accepted >= 100
    assert invalid(pool) == {}


async def test_two_devices_share_one_message_and_one_goes_on_while_the_other_restarts(programs):
    if (count := len(await discover_devices())) < 2:
        lacks(f"two OpenCL devices or drivers, and there is {count}")
    pool = StratumPool(SCRYPT, EASY, job_interval=1000, extranonce2_size=0)
    async with pool.listening(LOOPBACK) as address:
        miner = await programs.mine(address, "--device", "0,1", "--threads", 1)
        for device in (0, 1):
            await miner.logs(rf"share accepted.*device {device}")
        first, second = (await miner.status(accepted(60)))["devices"]

        os.kill(first["pid"], signal.SIGKILL)
        await miner.logs(r"(?s)restarting it.*share accepted[^\n]*device 0")
        devices = (await miner.status())["devices"]
        assert ([each["faults"] for each in devices], devices[1]["pid"]) == ([1, 0], second["pid"])
    assert invalid(pool) == {}


async def test_it_idles_without_a_pool_and_takes_up_a_backups_algorithm(programs, tmp_path):
    first, backup = StratumPool(SCRYPT, EASY), StratumPool(SHA256D, Decimal("0.0001"))
    async with contextlib.AsyncExitStack() as stop_first, backup.listening(LOOPBACK) as second:
        address = await stop_first.enter_async_context(first.listening(LOOPBACK))
        (tmp_path / "pools.toml").write_text(
            f'[[pools]]\nurl = "{address}"\nalgorithm = "scrypt"\n'
            f'[[pools]]\nurl = "{second}"\nalgorithm = "sha256d"\n'
        )
        miner = await programs.start("-c", tmp_path / "pools.toml", "-u", "me", "--http", ":0")
        await until(lambda: first.tally.accepted)
        await stop_first.aclose()
        await until(lambda: backup.tally.accepted >= 3)
    await miner.status(lambda now: now["devices"][0]["state"] == "idle")
    code, reason = await miner.get("/healthz")
    assert (code, reason.split(":")[0]) == (503, "connecting")
    assert invalid(first) == invalid(backup) == {}


async def test_a_target_that_every_hash_meets_is_survived_with_one_warning(programs):
    pool = StratumPool(SHA256D, Decimal("1e-12"))
    async with pool.listening(LOOPBACK) as address:
        miner = await programs.mine(address, algorithm="sha256d")
        await miner.status(lambda now: now["shares"]["discarded"] > 10**5 and accepted(50)(now))
        assert await miner.stop() == 0
    assert miner.out.count("faster than they can be checked") == 1
    assert invalid(pool) == {}


async def test_a_killed_daemon_takes_even_a_frozen_device_process_with_it(programs, pool):
    miner = await programs.mine(pool.address)
    pid = (await miner.status(accepted(1)))["devices"][0]["pid"]
    os.kill(pid, signal.SIGSTOP)
    miner.process.kill()
    assert await until(lambda: not is_running(pid))


@pytest.mark.parametrize(("wanted", "code"), [((), 0), (("--shares", 1), 1)])
async def test_a_time_limit_is_a_failure_only_if_shares_were_wanted(programs, wanted, code):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        miner = await programs.mine(Address(*unused.getsockname()), "--time-limit", 1, *wanted)
        assert await miner.ended() == code
    assert ("0 of 1 shares" in miner.err) == bool(code)


async def test_it_follows_the_nfactor_as_the_pools_clock_moves_on(programs):
    pool = StratumPool(parse_algorithm("scrypt-chacha"), Decimal("0.02"), start_time=1372185000)
    async with pool.listening(LOOPBACK) as address:
        miner = await programs.mine(address, algorithm="scrypt-chacha")
        for nfactor in (9, 10):
            await miner.logs(f"scrypt-chacha:{nfactor} self-test passed")
            status = await miner.status(accepted(pool.tally.accepted + 5))
            assert status["pools"][0]["algorithm"] == f"scrypt-chacha:{nfactor}"
            pool.chain.clock_offset += 1000
            pool.move_tip()
    assert invalid(pool) == {}


async def test_a_cryptonote_pool_fixes_a_nonce_byte_and_changes_algorithm_and_height(programs):
    async def more_shares():
        await miner.status(accepted(pool.tally.accepted + 2))

    pool = CryptoNotePool(parse_algorithm("cn/upx2"), Decimal(200), 1000, nicehash=True)
    async with pool.listening(LOOPBACK) as address:
        miner = await programs.mine(address, algorithm="cn/upx2")
        await more_shares()
        pool.algorithm, pool.difficulty = parse_algorithm("cn/r"), Decimal(2)
        for _ in range(3):
            pool.move_tip()
            await more_shares()
        assert await miner.stop() == 0
    assert miner.out.count("preparing cn/r") == 1
    assert invalid(pool) == {}


async def test_an_nfactor_that_does_not_fit_says_how_much_it_needs(programs, pool):
    miner = await programs.mine(pool.address, algorithm="scrypt-chacha:32")
    assert await miner.ended() == 2
    assert re.search(r"needs (at least )?\d+ [GT]iB", miner.err)


async def test_a_slow_hash_shows_progress_and_outlasts_a_pause_and_a_refreshed_job(programs):
    pool = StratumPool(parse_algorithm("scrypt-chacha:21"), Decimal(10**6), job_interval=1000)

    async def order(verb):
        url = re.search(r"status at (\S+/)status", miner.out)[1] + verb
        async with aiohttp.request("POST", url, headers={"Authorization": "Bearer key"}) as reply:
            return await reply.json()

    def progress(status):
        return status["devices"][0]["batch_progress"]

    async with pool.listening(LOOPBACK) as address:
        flags, token = ("--device", "cpu", "--threads", 1), {"POOLCLIENT_HTTP__TOKEN": "key"}
        miner = await programs.mine(address, *flags, algorithm="scrypt-chacha:21", env=token)
        await miner.status(lambda now: progress(now) and progress(now) < 0.8 and now["hashrate"])
        paused = await order("pause")
        assert await miner.get("/healthz") == (200, "paused\n")
        pool.set_difficulty(Decimal(2 * 10**6))
        await miner.status(lambda now: now["pools"][0]["difficulty"] == 2 * 10**6)

        await order("resume")
        # If the batch had been restarted, it would show no progress for its first second.
        onward = await miner.status(lambda now: (progress(now) or 1) > progress(paused) + 0.03)
        assert progress(onward)
        assert await miner.stop() == 0
