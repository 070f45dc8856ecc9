"""Runs a miner as a child process, at built-in pools that run in this one, all on loopback."""

import asyncio
import contextlib
import json
import logging
import os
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
        self.url, self._notes = None, folder / "notes"

    def notes(self):
        """Return what probe.py has noted so far, if the miner runs under it."""
        return [json.loads(line) for line in self._notes.read_text().split("\n")[:-1]]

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
    pool.set_difficulty(pool.difficulty_for(pool.present_algorithm, hashrate / shares_per_second))
    await asyncio.sleep(0.5)


def megabytes(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def _stat_of(pid):
    """Return the fields of a process's statistics, from its state on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def with_descendants(pid):
    parents = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            parents[int(folder.name)] = int(_stat_of(folder.name)[1])
    found = [pid]
    for member in found:
        found += [child for child, parent in parents.items() if parent == member]
    return found


def cpu_seconds(pid):
    """Return the CPU time of a process, and of those of its children that have ended."""
    return sum(map(int, _stat_of(pid)[11:15])) / os.sysconf("SC_CLK_TCK")


def total_of(measure, miner):
    """Add up a measure over all the miner's processes, leaving out any that has just ended."""
    total = 0
    for pid in with_descendants(miner.process.pid):
        with contextlib.suppress(OSError, TypeError):
            total += measure(pid)
    return total


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


class Stage(contextlib.AsyncExitStack):
    async def pool(self, name, difficulty=10**12, job_seconds=30, **options):
        logging.getLogger("poolclient").setLevel(logging.ERROR)
        algorithm = parse_algorithm(name)
        pool = pool_type(algorithm)(algorithm, Decimal(difficulty), job_seconds, **options)
        pool.address = await self.enter_async_context(pool.listening(Address("127.0.0.1", 0)))
        return pool

    async def miner(self, pools, *arguments, folder=None, probed=False):
        """Start a miner with default settings, apart from the status address and a share log."""
        folder = Path(folder or self.enter_context(tempfile.TemporaryDirectory()))
        tables = [
            f'[[pools]]\nurl = "{pool.address}"\nalgorithm = "{pool.algorithm}"\n'
            f'user = "{"a" * 56}"\n'
            for pool in pools
        ]
        (folder / "settings.toml").write_text("".join(tables))
        probe = Path(__file__).with_name("probe.py"), folder / "notes"
        program = probe if probed else ("-m", "poolclient")
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, *program, "-c", folder / "settings.toml"),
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
