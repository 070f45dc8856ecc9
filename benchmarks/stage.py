"""Runs a miner as a child process, at built-in pools that run in this one, all on loopback."""

import asyncio
import contextlib
import logging
import re
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path

import aiohttp

from poolclient.algorithms import parse_algorithm
from poolclient.config.values import Address
from poolclient.model.errors import FatalError
from poolclient.protocols.registry import pool_type


def perform(scene):
    try:
        return asyncio.run(scene)
    except FatalError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("stopped early")


async def seconds_until(condition, limit=200):
    began = time.monotonic()
    async with asyncio.timeout(limit):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return time.monotonic() - began


class Miner:
    def __init__(self, process, folder):
        self.process, self.log, self.shares = process, folder / "log", folder / "shares"
        self.url = None

    async def status(self):
        async with aiohttp.request("GET", self.url, timeout=aiohttp.ClientTimeout(5)) as response:
            return await response.json()

    async def hashing(self):
        while not (await self.status())["hashes"]:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def device_pid(self):
        return (await self.status())["devices"][0]["pid"]

    async def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
        return await self.process.wait()

    async def leave(self, kind, error, traceback):
        """Stop the miner. If it failed and so broke the benchmark, report its last log line."""
        if await self.stop() > 0 and isinstance(error, Exception):
            last = self.log.read_text().strip().rpartition("\n")[2]
            raise FatalError(f"the miner ended: {last}")


async def counted_rate(miner, seconds):
    async def just_reported():
        stale = (await miner.status())["hashes"]
        async with asyncio.timeout(60):
            while (now := await miner.status())["hashes"] == stale:  # noqa: ASYNC110
                await asyncio.sleep(0.002)
        return now

    before = await just_reported()
    await asyncio.sleep(seconds)
    after = await just_reported()
    return (after["hashes"] - before["hashes"]) / (after["uptime"] - before["uptime"])


async def set_share_rate(pool, miner, shares_per_second):
    """Set the difficulty at which the miner finds about this many shares a second."""
    hashrate = await counted_rate(miner, 1)
    pool.set_difficulty(pool.difficulty_for(pool.algorithm, hashrate / shares_per_second))
    await asyncio.sleep(0.5)


def megabytes(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


class Stage(contextlib.AsyncExitStack):
    async def pool(self, name, difficulty=10**12, job_seconds=30):
        logging.getLogger("poolclient").setLevel(logging.ERROR)
        algorithm = parse_algorithm(name)
        pool = pool_type(algorithm)(algorithm, Decimal(difficulty), job_seconds)
        pool.address = await self.enter_async_context(pool.listening(Address("127.0.0.1", 0)))
        return pool

    async def miner(self, pools, *arguments, folder=None):
        """Start a miner with default settings, apart from the status address and a share log."""
        folder = Path(folder or self.enter_context(tempfile.TemporaryDirectory()))
        tables = [
            f'[[pools]]\nurl = "{pool.address}"\nalgorithm = "{pool.algorithm}"\n'
            f'user = "{"a" * 56}"\n'
            for pool in pools
        ]
        (folder / "settings.toml").write_text("".join(tables))
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "poolclient", "-c", folder / "settings.toml"),
            *(*arguments, "--http", ":0", "--share-log", folder / "shares"),
            stdout=self.enter_context((folder / "log").open("w")),
            stderr=asyncio.subprocess.STDOUT,
        )
        miner = Miner(process, folder)
        self.push_async_exit(miner.leave)
        await seconds_until(lambda: "status at" in miner.log.read_text() or process.returncode)
        miner.url = re.search(r"status at (\S+)", miner.log.read_text())[1]
        return miner

    def meanwhile(self, coroutine):
        self.callback(asyncio.create_task(coroutine).cancel)
