"""Runs the whole daemon with two devices, and with a pool whose algorithm does not fit."""

import contextlib
from decimal import Decimal

import pytest

from poolclient.config.values import Address
from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import SCRYPT, SHA256D
from tests.programs import lacks, until

EASY = {SCRYPT: Decimal("0.01"), SHA256D: Decimal("0.0002")}
TOO_LARGE = "scrypt-chacha:30"
"""One hash of this algorithm needs 256 GiB."""


@pytest.fixture
async def open_pool():
    async def open_pool(algorithm):
        pool = StratumPool(algorithm, EASY[algorithm], job_interval=1000)
        pool.closer = await stack.enter_async_context(contextlib.AsyncExitStack())
        listening = pool.listening(Address("127.0.0.1", 0))
        pool.address = await pool.closer.enter_async_context(listening)
        return pool

    async with contextlib.AsyncExitStack() as stack:
        yield open_pool


async def start(programs, folder, *pools):
    """Each of `pools` is a built-in pool, the algorithm that we name for it, and its devices."""
    tables = [
        f'[[pools]]\nurl = "{pool.address}"\nuser = "me"\nalgorithm = "{algorithm}"\n'
        + (f"devices = {devices}\n" if devices else "")
        for pool, algorithm, devices in pools
    ]
    (file := folder / "rig.toml").write_text("".join(tables))
    return await programs.start("--config", file, "--http", "127.0.0.1:0", "--threads", 1)


async def until_paid(miner, pools_of_devices):
    """Wait until each device mines the pool at the given index, and has had a share accepted."""

    def holds(now):
        are_routed = [device["pool"] for device in now["devices"]] == pools_of_devices
        return are_routed and all(now["pools"][at]["shares"]["accepted"] for at in pools_of_devices)

    return await miner.status(holds)


async def test_two_devices_mine_two_algorithms_and_each_fails_over_by_itself(
    programs, open_pool, tmp_path
):
    if (await programs.run("devices")).out.count(" cpu ") < 2:
        lacks("two OpenCL runtimes for the CPU")
    pools = [await open_pool(algorithm) for algorithm in (SCRYPT, SHA256D, SHA256D, SCRYPT)]
    listed = [(pool, pool.algorithm, [at % 2]) for at, pool in enumerate(pools)]
    miner = await start(programs, tmp_path, *listed)

    first = await until_paid(miner, [0, 1])
    in_use = {each["algorithm"]: each["devices"] for each in first["algorithms"]}
    assert in_use == {"scrypt": [0], "sha256d": [1]}
    assert [pool["connections"] for pool in first["pools"]] == [1, 1, 0, 0]

    await pools[0].closer.aclose()
    second = await until_paid(miner, [2, 1])
    assert (second["pools"][1]["connections"], second["pools"][3]["connections"]) == (1, 0)

    await pools[1].closer.aclose()
    third = await until_paid(miner, [2, 3])
    assert [device["algorithm"] for device in third["devices"]] == ["sha256d", "scrypt"]
    assert [device["faults"] for device in third["devices"]] == [0, 0]
    assert await miner.stop() == 0
    assert [dict(pool.tally.refused) for pool in pools] == [{}] * 4


async def test_a_backup_that_does_not_fit_is_passed_over_and_is_no_fault(
    programs, open_pool, tmp_path
):
    first, large, last = [await open_pool(SHA256D) for _ in range(3)]
    listed = [(first, SHA256D, None), (large, TOO_LARGE, None), (last, SHA256D, None)]
    miner = await start(programs, tmp_path, *listed)
    await until_paid(miner, [0])
    await first.closer.aclose()
    now = await until_paid(miner, [2])
    (device,) = now["devices"]
    assert (list(device["unfit"]), device["faults"]) == ([TOO_LARGE], 0)
    assert "GiB" in device["unfit"][TOO_LARGE]
    assert now["pools"][1]["failures"] == 0
    assert await miner.stop() == 0


async def test_a_rig_whose_only_working_pool_does_not_fit_stays_up_and_says_why(
    programs, open_pool, tmp_path
):
    first, large = await open_pool(SHA256D), await open_pool(SHA256D)
    miner = await start(programs, tmp_path, (first, SHA256D, None), (large, TOO_LARGE, None))
    await until_paid(miner, [0])
    await first.closer.aclose()
    await miner.status(lambda now: now["devices"][0]["unfit"] and now["state"] == "connecting")
    async with first.listening(first.address):
        accepted = first.tally.accepted
        await until(lambda: first.tally.accepted > accepted)
    assert await miner.stop() == 0
