"""The ways in which a device process and the daemon can end."""

import asyncio
import json
import sys
from decimal import Decimal
from pathlib import Path

import psutil
import pytest

from checks.windows.programs import GENTLY, mining_device, press_ctrl_c

CTRL_BREAK_EVENT, CTRL_CLOSE_EVENT = 1, 2

MINE_UNTIL_AN_EVENT = """
import ctypes, os, sys, threading

def deliver():
    event = int(sys.stdin.readline())
    ctypes.windll.kernelbase.CtrlRoutine(event)
    if event == 2:
        os._exit(99)

threading.Thread(target=deliver).start()
import poolclient.__main__
"""
"""Wine sends no console event but Ctrl-C, so this program does what Windows does for the others.

It calls the handlers on a new thread, and for a closed window ends the process when they return.
"""


async def test_a_device_process_says_why_it_cannot_mine_before_it_exits(start):
    bench = await start("bench", "-a", "scrypt-chacha:30")
    assert (await bench.ended(), "memory" in bench.err) == (2, True), bench.err


async def test_a_cpus_process_has_low_priority_and_is_restarted_if_killed(start, pool):
    miner = await start(*pool.login, *GENTLY)
    device = await mining_device(miner)
    assert device.nice() == psutil.BELOW_NORMAL_PRIORITY_CLASS
    device.kill()
    await miner.logs(r"(?s)ended unexpectedly.*restarting it.*share accepted")
    assert (await miner.status())["devices"][0]["faults"] == 1


async def test_a_frozen_device_process_is_restarted(start, pool):
    pool.set_difficulty(Decimal("0.0005"))
    miner = await start(*pool.login)
    device = await mining_device(miner)
    # The watchdog must read the CPU time of the interpreter, and not of a launcher that waits.
    assert Path(device.cmdline()[0]).parent == Path(sys.base_prefix)
    device.suspend()
    await miner.logs(r"(?s)frozen for 20 s; restarting it.*share accepted")
    assert not device.is_running()


async def test_ctrl_c_stops_it_cleanly(start, pool, tmp_path):
    miner = await start(*pool.login, *GENTLY, "--share-log", "shares.jsonl")
    device = await mining_device(miner)
    await press_ctrl_c(miner.process)
    assert await miner.ended() == 0
    assert ("stopped after" in miner.out, "restarting" in miner.out) == (True, False)
    assert not device.is_running()
    log = (tmp_path / "shares.jsonl").read_bytes()
    outcomes = [json.loads(line)["outcome"] for line in log.splitlines()]
    assert f"shares: {outcomes.count('accepted')} accepted" in miner.out.splitlines()[-1]
    assert b"\r" not in log


@pytest.mark.parametrize("event", [CTRL_BREAK_EVENT, CTRL_CLOSE_EVENT], ids=["break", "close"])
async def test_ctrl_break_and_closing_the_window_stop_it_cleanly(start, pool, event):
    miner = await start("-c", MINE_UNTIL_AN_EVENT, *pool.login, *GENTLY, program=sys.executable)
    await mining_device(miner)
    miner.process.stdin.write(f"{event}\n".encode())
    assert (await miner.ended(), "stopped after" in miner.out) == (0, True)


async def test_a_killed_daemon_takes_even_a_frozen_device_process_with_it(start, pool):
    """This runs last, because Wine 8's server spins for ever on the sockets of a killed daemon."""
    device = await mining_device(await start(*pool.login, *GENTLY))
    daemon = device.parent()
    device.suspend()
    daemon.kill()
    await asyncio.to_thread(device.wait, 60)
    assert not device.is_running()
