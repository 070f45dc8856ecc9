"""Tests that a CPU device yields to other programs, while the daemon does not."""

import os

import psutil

from tests.builders import SHA256D
from tests.test_swarm import strict_pool


def priorities(pid):
    """Return the nice values that the threads of a process have."""
    return {os.getpriority(os.PRIO_PROCESS, thread.id) for thread in psutil.Process(pid).threads()}


async def test_every_thread_of_a_cpu_device_has_low_priority(programs):
    async with strict_pool(SHA256D, 2**20) as pool:
        miner = await programs.mine(pool.address, "-t", "1", algorithm="sha256d")
        (device,) = (await miner.status(lambda now: now["hashes"]))["devices"]
        ours = psutil.Process().nice()
        assert priorities(device["pid"]) == {max(10, ours)}
        assert psutil.Process(device["pid"]).parent().nice() == ours
