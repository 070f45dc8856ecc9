"""Measures `poolclient run` from outside, at the built-in pool. Arguments after -- go to the miner.

    start     from starting the process to its first counted hash
    calm      the processes' CPU time and memory, at about a share a second
    steady    the counted rate and the pool's, with a clean job every 30 s
    switches  from sending a clean job to its first share, with a job every 0.37 s (Stratum V1 only)

That share has to be hashed, checked and sent, so hashing begins sooner than `switches` says.
"""

import argparse
import asyncio
import gc
import json
import math
import os
import re
import time
import timeit
from pathlib import Path

from stage import Stage, counted_rate, perform, set_share_rate

from poolclient.algorithms import family_of, parse_algorithm, reference_hash
from poolclient.cli.arguments import number_from
from poolclient.model.errors import UsageError
from poolclient.protocols.common.testpool.base import Code
from poolclient.protocols.common.testpool.lines import LinePool
from poolclient.protocols.registry import pool_type
from poolclient.protocols.stratum.testpool.pool import StratumPool

WARM_UP_SECONDS = 3
JOB_SECONDS, MOST_SHARES_PER_SECOND, CHECKING_LOAD = 30, 100, 0.4
SWITCH_SECONDS, SWITCH_SHARES_PER_SECOND = 0.37, 450


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def proportional_megabytes(pid):
    sizes = re.findall(r"^Pss:\s*(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)
    return sum(map(int, sizes)) * 1024 / 1e6


async def calm(pool, miner, seconds):
    await set_share_rate(pool, miner, 1)
    pids = [miner.process.pid, *(device["pid"] for device in (await miner.status())["devices"])]
    before = [cpu_seconds(pid) for pid in pids]
    await asyncio.sleep(seconds)
    spent = [cpu_seconds(pid) - then for pid, then in zip(pids, before, strict=True)]
    return {
        "cpu_percent": [round(100 * each / seconds, 1) for each in spent],
        "pss_megabytes": [round(proportional_megabytes(pid)) for pid in pids],
    }


def checkable_per_second(algorithm):
    """Return a share rate that the host can verify, so that only the device limits the result."""
    family = family_of(algorithm)
    algorithm, data = family.typical(algorithm), family.sample_header(b"").data
    seconds = min(timeit.repeat(lambda: reference_hash(algorithm, data), number=1, repeat=3))
    return min(CHECKING_LOAD / seconds, MOST_SHARES_PER_SECOND)


async def move_tip_regularly(pool):
    """The first clean job comes at once, and ends any batch begun at the old difficulty."""
    while True:
        pool.move_tip()
        await asyncio.sleep(JOB_SECONDS)


async def steady(pool, miner, seconds, shares_per_second):
    checkable = await asyncio.to_thread(checkable_per_second, pool.algorithm)
    await set_share_rate(pool, miner, shares_per_second or checkable)
    before = (await miner.status())["shares"]
    work, accepted, began = pool.tally.work, pool.tally.accepted, time.monotonic()
    clock = asyncio.create_task(move_tip_regularly(pool))
    counted = await counted_rate(miner, seconds)
    clock.cancel()
    after = (await miner.status())["shares"]
    return {
        "counted_hashrate": round(counted),
        "pool_hashrate": round((pool.tally.work - work) / (time.monotonic() - began)),
        "accepted": pool.tally.accepted - accepted,
        **{
            share_status: after[share_status] - before[share_status]
            for share_status in ("stale", "discarded")
        },
    }


async def switches(pool, miner, count):
    async def note(client, request, answer=pool._answer):
        if request.get("method") == "mining.submit":
            first_shares.setdefault(request["params"][1], time.monotonic())
        await answer(client, request)

    first_shares, pool._answer = {}, note
    await set_share_rate(pool, miner, SWITCH_SHARES_PER_SECOND)
    delays, work = [], pool.tally.work
    for _ in range(count):
        sent = time.monotonic()
        pool.move_tip()
        job = pool._job.id
        await asyncio.sleep(SWITCH_SECONDS)
        delays.append(1000 * (first_shares.get(job, math.inf) - sent))
    ranks = {"median": 0.5, "99%": 0.99, "worst": 1}
    ranked = {name: sorted(delays)[math.ceil(rank * count) - 1] for name, rank in ranks.items()}
    return {
        "switch_ms": {name: round(ms, 1) if ms < math.inf else None for name, ms in ranked.items()},
        "jobs_with_no_share": delays.count(math.inf),
        "pool_hashrate_while_switching": round((pool.tally.work - work) / count / SWITCH_SECONDS),
    }


async def main(options):
    if not issubclass(pool_type(parse_algorithm(options.algorithm)), LinePool):
        raise UsageError("this algorithm's pools push no jobs, so there is nothing to time")
    gc.freeze()  # The pool runs here, and its pauses would count against the miner.
    async with Stage() as stage:
        # A job of the pool's own would cut short one that is being timed.
        pool, began = await stage.pool(options.algorithm, job_seconds=math.inf), time.monotonic()
        miner = await stage.miner([pool], *options.miner)
        await miner.hashing()
        found = {"algorithm": options.algorithm, "start": round(time.monotonic() - began, 1)}
        await asyncio.sleep(WARM_UP_SECONDS)
        if options.calm:
            found |= await calm(pool, miner, options.calm)
        if options.steady:
            found |= await steady(pool, miner, options.steady, options.shares_per_second)
        if options.switches and isinstance(pool, StratumPool):
            found |= await switches(pool, miner, options.switches)
        found["hardware_errors"] = (await miner.status())["shares"]["hardware_errors"]
        found["invalid"] = pool.tally.refused.total() - pool.tally.refused[Code.STALE]
    print(json.dumps(found))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("-a", "--algorithm", required=True)
    parser.add_argument("--calm", metavar="SECONDS", type=number_from(0), default=10)
    parser.add_argument("--steady", metavar="SECONDS", type=number_from(0), default=30)
    parser.add_argument(
        "--shares-per-second",
        type=number_from(0.01),
        help="while steady (default: what the host can check)",
    )
    parser.add_argument("--switches", metavar="JOBS", type=number_from(0, whole=True), default=200)
    parser.add_argument("miner", nargs="*")
    perform(main(parser.parse_args()))
