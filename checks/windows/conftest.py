import asyncio
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from checks.windows.programs import press_ctrl_c
from poolclient.config.values import Address
from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import SHA256D
from tests.programs import TIMEOUT, Program

LAUNCHER = Path(sys.executable).with_name("poolclient.exe")


@pytest.fixture
async def start(tmp_path):
    """Start the installed poolclient, by the launcher that pip made, with a console of its own."""
    started = []

    async def start(*arguments, program=LAUNCHER):
        process = await asyncio.create_subprocess_exec(
            *map(str, (program, *arguments)),
            cwd=tmp_path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            creationflags=subprocess.CREATE_NO_WINDOW,
        )
        started.append(process)
        return Program(process)

    yield start
    for process in started:
        if process.returncode is None:
            await press_ctrl_c(process)
        await asyncio.wait_for(process.wait(), TIMEOUT)


@pytest.fixture
async def pool(monkeypatch, tmp_path):
    """Run a pool. Its `login` has the flags with which a miner uses it."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    pool = StratumPool(SHA256D, Decimal("0.00002"), job_interval=1000)
    async with pool.listening(Address("127.0.0.1", 0)) as address:
        pool.login = "-a", "sha256d", "-o", address, "-u", "me", "--http", ":0"
        yield pool
