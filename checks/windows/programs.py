"""Helpers for the tests that watch a running poolclient on Windows."""

import asyncio
import sys

import psutil

from tests.programs import until

GENTLY = "--duty", "20%"
"""These flags make a miner leave most of the CPU to the tests that run beside it."""

PRESS_CTRL_C = """
import ctypes, sys
kernel32 = ctypes.windll.kernel32
kernel32.FreeConsole()
assert kernel32.AttachConsole(int(sys.argv[1]))
kernel32.SetConsoleCtrlHandler(None, True)
assert kernel32.GenerateConsoleCtrlEvent(0, 0)
"""
"""This program sends Ctrl-C to every other process on the console of the one that it is given."""


async def press_ctrl_c(process):
    keyboard = await asyncio.create_subprocess_exec(
        sys.executable, "-c", PRESS_CTRL_C, str(process.pid)
    )
    await keyboard.wait()


async def mining_device(miner):
    status = await miner.status(lambda now: now["shares"]["accepted"])
    return psutil.Process(status["devices"][0]["pid"])


async def more_shares(pool):
    wanted = pool.tally.accepted + 3
    await until(lambda: pool.tally.accepted >= wanted)
