"""The whole loop, as a process, against the strict pool."""

import contextlib
import os
import re
import signal
import socket
from decimal import Decimal
from pathlib import Path

import pytest

from poolclient.config.values import Address
from poolclient.devices.process import discover_devices
from poolclient.testpool.account import Code
from poolclient.testpool.server import StratumPool
from tests.builders import SCRYPT, SHA256D
from tests.programs import until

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


async def test_two_devices_share_one_message_and_one_goes_on_when_the_other_dies(programs):
    if (count := len(await discover_devices())) < 2:
        pytest.skip(f"needs two OpenCL devices or drivers, and there is {count}")
    pool = StratumPool(SCRYPT, EASY, job_interval=1000, extranonce2_size=0)
    async with pool.listening(LOOPBACK) as address:
        miner = await programs.mine(address, "--device", "0,1", "--threads", 1)
        for device in (0, 1):
            await miner.logs(rf"share accepted.*device {device}")
        first, second = (await miner.status(accepted(60)))["devices"]

        os.kill(first["pid"], signal.SIGKILL)
        status = await miner.status(lambda now: now["devices"][0]["state"] == "failed")
        await miner.status(accepted(status["shares"]["accepted"] + 20))
        os.kill(second["pid"], signal.SIGKILL)
        assert await miner.ended() == 1
    assert "no device is left" in miner.err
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
