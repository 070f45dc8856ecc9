"""Tests supervision, reloading, the share log and `check`, with the daemon as a process."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from poolclient.protocols.common.testpool.faults import Fault
from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import SHA256D
from tests.known import double_sha256
from tests.programs import until
from tests.test_daemon import LOOPBACK, accepted, invalid, is_running

ONE_CPU = "--device", "cpu", "--threads", 1


@pytest.fixture
async def pools():
    async with contextlib.AsyncExitStack() as stack:
        pools = [StratumPool(SHA256D, Decimal("0.0002"), job_interval=1000) for _ in range(2)]
        for pool in pools:
            pool.address = await stack.enter_async_context(pool.listening(LOOPBACK))
        yield pools
    assert [invalid(pool) for pool in pools] == [{}, {}]


async def more_shares(pool):
    wanted = pool.tally.accepted + 3
    await until(lambda: pool.tally.accepted >= wanted)


async def test_a_frozen_or_killed_device_is_restarted_and_five_faults_end_the_last(programs, pools):
    miner = await programs.mine(pools[0].address, *ONE_CPU, algorithm="sha256d")
    for faults, blow in enumerate([signal.SIGSTOP, *[signal.SIGKILL] * 4]):
        status = await miner.status(
            lambda now, faults=faults: (
                (now["devices"][0]["faults"], now["state"]) == (faults, "mining")
            )
        )
        await more_shares(pools[0])
        os.kill(pid := status["devices"][0]["pid"], blow)
        await until(lambda pid=pid: not is_running(pid))
    assert await miner.ended() == 1
    assert "frozen for 20 s; restarting it" in miner.out
    assert "no device is left" in miner.err
    assert "quarantined after 5 faults in 10 minutes" in miner.err


async def test_a_reload_changes_only_what_changed_and_a_bad_one_nothing(programs, pools, tmp_path):
    async def reload(*urls, more=""):
        tables = "".join(f'[[pools]]\nurl = "{url}"\nuser = "me"\n' for url in urls)
        file.write_text(f'algorithm = "sha256d"\n{more}\n{tables}')
        miner.process.send_signal(signal.SIGHUP)

    (first, second), file = pools, tmp_path / "settings.toml"
    file.write_text(f'algorithm = "sha256d"\n[[pools]]\nurl = "{first.address}"\nuser = "me"')
    miner = await programs.start("-c", file, "--http", ":0", "--device", "cpu")
    pid = (await miner.status(accepted(1)))["devices"][0]["pid"]

    await reload(second.address, more='name = "attic"\nlog.shares_file = "missing/log"')
    status = await miner.status(lambda now: now["reload_error"])
    assert ("cannot write the share log" in status["reload_error"], status["name"]) == (
        True,
        "default",
    )
    await reload(first.address, second.address, more='name = "attic"')
    status = await miner.status(lambda now: now["name"] == "attic")
    assert [pool["connections"] for pool in status["pools"]] == [1, 0]

    await reload(second.address)
    await more_shares(second)
    status = await miner.status()
    assert (status["devices"][0]["pid"], status["reload_error"]) == (pid, None)

    await reload(second.address, more="devices.threads = 1")
    await until(lambda: not is_running(pid))
    after = await miner.status(lambda now: now["state"] == "mining" and now["devices"][0]["hashes"])
    assert (after["pools"][0]["connections"], after["hashes"] > status["hashes"]) == (1, True)
    assert await miner.stop() == 0


async def test_every_share_has_one_line_in_the_share_log_and_refusals_show_why(
    programs, pools, tmp_path
):
    pool, log = pools[0], tmp_path / "shares.jsonl"
    log.write_text('{"cut sho')
    miner = await programs.mine(pool.address, *ONE_CPU, "--share-log", log, algorithm="sha256d")
    for fault, share_status in ((Fault.REFUSE, "rejected"), (Fault.IGNORE, "unanswered")):
        await more_shares(pool)
        pool._active_faults[fault] += 1
        await miner.status(
            lambda now, share_status=share_status: (
                now["shares"][share_status] or now["shares_pending"] > 3
            )
        )
        pool._active_faults[fault] -= 1
    await pool.inject(Fault.HANG_UP, 0.1)
    await more_shares(pool)
    pool.set_difficulty(Decimal(10**9))
    status = await miner.status(lambda now: now["pools"][0]["difficulty"] == 10**9)
    assert status["shares_found"] == sum(status["shares"].values()) + status["shares_pending"]
    await miner.status(lambda now: now["shares_found"] == sum(now["shares"].values()))
    assert await miner.stop() == 0

    entries = [json.loads(line) for line in log.read_text().splitlines()[1:]]
    statuses = [entry["outcome"] for entry in entries]
    counts = ", ".join(
        f"{statuses.count(share_status)} {share_status}"
        for share_status in list(status["shares"])[:5]
    )
    assert counts in miner.out.splitlines()[-1]
    assert statuses.count("rejected") == pool.tally.refused_on_purpose > 0
    assert len({entry["header"] for entry in entries}) == len(entries)
    for entry in entries:
        assert (
            double_sha256(bytes.fromhex(entry["header"]))[::-1].hex()
            == entry["hash"]
            < entry["target"]
        )
        shown = "header {header}, hash {hash}, target {target}".format(**entry) in miner.out
        assert shown == (entry["outcome"] in ("rejected", "stale"))


async def test_check_names_each_thing_that_is_wrong(programs, pools):
    login = "check", "-a", "sha256d", *ONE_CPU, "-u", "me", "-o", pools[0].address
    good = await programs.run(*login)
    assert (good.code, [line.split()[0] for line in good.out.splitlines()]) == (0, ["ok"] * 3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        bad = await programs.run(*login, "-o", f"127.0.0.1:{unused.getsockname()[1]}")
        assert (
            f"FAILED stratum+tcp://127.0.0.1:{unused.getsockname()[1]} for me: connection refused"
            in bad.out
        )
    assert (bad.code, "1 of 4 checks failed" in bad.err) == (1, True)


async def test_the_pool_command_injects_the_faults_asked_for(programs):
    faults = (
        "--fault",
        "reconnect",
        "--fault",
        "garbage",
        "--fault-interval",
        2,
        "--fault-seconds",
        0.1,
    )
    pool = await programs.start("pool", "--listen", "127.0.0.1:0", *faults)
    miner = await programs.mine((await pool.logs(r"listening on (\S+)"))[1], *ONE_CPU)
    await miner.logs("it asked us to connect again")
    await miner.logs("not a JSON object")
    assert "\x1b" not in miner.out


@pytest.mark.slow
async def test_neither_an_early_sighup_nor_a_log_that_nobody_reads_stops_it(pools):
    def holds_sighup():
        return "SigBlk:\t0000000000000001" in status.read_text() or pool._miners

    (pool, _), (unread, end) = pools, os.pipe()
    pool.set_difficulty(Decimal("0.000003"))
    line = f"-m poolclient -a sha256d -o {pool.address} -u me --http off --share-log /dev/stdout"
    miner = await asyncio.create_subprocess_exec(
        sys.executable, *line.split(), stdout=end, stderr=end
    )
    try:
        status = Path(f"/proc/{miner.pid}/status")
        await until(holds_sighup)
        miner.send_signal(signal.SIGHUP)
        await until(lambda: pool.tally.accepted > 1000)  # Their lines would overfill the pipe.
        miner.terminate()
        assert await miner.wait() == 0
        assert b'"outcome": "accepted"' in os.read(unread, 2**16)
    finally:
        for descriptor in (unread, end):
            os.close(descriptor)
        if miner.returncode is None:
            miner.kill()
