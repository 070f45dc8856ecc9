"""Measures `poolclient run` from outside, at the built-in pool. Arguments after -- go to the miner.

    start     from starting the process to its first counted hash
    calm      the processes' CPU time and memory, at about a share a second
    steady    the counted rate and the pool's over whole jobs, the CPU time and the longest gap
    switches  from sending a clean job to its first share, with a job every 0.37 s (Stratum V1 only)

That share has to be hashed, checked and sent, so hashing begins sooner than `switches` says.

`pool_of_counted` is the accepted work over the counted hashes, and has a random error of about
1/sqrt(accepted). `delivered_of_counted` is the same figure without the luck of finding shares: the
part of the counted hashes that no clean job cut short, times the part of the found shares that the
pool accepted. CPU time is in percent of one core. A device reports only every 16 launches, so a
longest gap of up to 0.5 s means that hashing never paused.
"""

import argparse
import asyncio
import gc
import itertools
import json
import math
import re
import time
import timeit
from collections import Counter, defaultdict
from pathlib import Path

from stage import Stage, cpu_seconds, megabytes, perform, set_share_rate, total_of

from poolclient.algorithms import family_of, parse_algorithm, reference_hash
from poolclient.cli.arguments import number_from
from poolclient.cli.chain_flags import add_chain_arguments, chain_options
from poolclient.model.errors import FatalError, UsageError
from poolclient.protocols.common.testpool.base import Code
from poolclient.protocols.common.testpool.lines import LinePool
from poolclient.protocols.registry import pool_type
from poolclient.protocols.stratum.testpool.pool import StratumPool

WARM_UP_SECONDS, LAST_ANSWERS_SECONDS = 3, 1
JOB_SECONDS, MOST_SHARES_PER_SECOND, CHECKING_LOAD = 30, 100, 0.4
SWITCH_SECONDS, SWITCH_SHARES_PER_SECOND = 0.37, 450


def proportional_megabytes(pid):
    sizes = re.findall(r"^Pss:\s*(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)
    return sum(map(int, sizes)) * 1024 / 1e6


async def calm(pool, miner, seconds):
    await set_share_rate(pool, miner, 1)
    pids = [miner.process.pid, *(device["pid"] for device in (await miner.status())["devices"])]
    before, total = [cpu_seconds(pid) for pid in pids], total_of(cpu_seconds, miner)
    await asyncio.sleep(seconds)
    spent = [cpu_seconds(pid) - then for pid, then in zip(pids, before, strict=True)]
    return {
        "cpu_percent": [round(100 * each / seconds, 1) for each in spent],
        "calm_cpu_percent": round(100 * (total_of(cpu_seconds, miner) - total) / seconds, 1),
        "pss_megabytes": [round(proportional_megabytes(pid)) for pid in pids],
    }


def checkable_per_second(algorithm):
    """Return a share rate that the host can verify, so that only the device limits the result."""
    family = family_of(algorithm)
    algorithm, data = family.typical(algorithm), family.sample_header(b"").data
    seconds = min(timeit.repeat(lambda: reference_hash(algorithm, data), number=1, repeat=3))
    return min(CHECKING_LOAD / seconds, MOST_SHARES_PER_SECOND)


def unfinished_hashes(reports):
    """Return how many of the counted hashes were in batches that a clean job cut short."""
    under_way = Counter()
    for report in reports:  # A device always reports the end of a batch.
        under_way[report["lease"]] += report["count"]
        if report["done"] == 1:
            under_way[report["lease"]] = 0
    return under_way.total()


def longest_gap(reports, began, ended):
    """Return the longest time in which some device reported no hash."""
    times = defaultdict(lambda: [began, ended])
    for report in reports:
        if report["count"]:
            times[report["device"]].append(report["time"])
    gaps = (b - a for each in times.values() for a, b in itertools.pairwise(sorted(each)))
    return max(gaps, default=ended - began)


def settled_rates(reports):
    """Return each job's hashrate over the second half of its reports, which no switch disturbs."""
    by_job = defaultdict(list)
    for report in reports:
        by_job[report["job"]].append(report)
    halves = [each[len(each) // 2 :] for each in by_job.values() if len(each) > 8]
    return [
        sum(report["count"] for report in half[1:]) / (half[-1]["time"] - half[0]["time"])
        for half in halves
    ]


def account_for_jobs(notes, began, ended):
    """Sum up the work and the shares of the jobs that started between two times."""
    jobs = {
        note["job"] for note in notes if note["kind"] == "job" and began <= note["time"] < ended
    }
    notes = [note for note in notes if note["job"] in jobs]
    reports = [note for note in notes if note["kind"] == "hashes"]
    counts, by_job = Counter(), Counter()
    for report in reports:
        by_job[report["job"]] += report["count"]
    for note in notes:
        counts[note["kind"]] += note.get("count", 0)
    if not counts["found"]:
        raise FatalError("no share was found; give a longer --steady or more --shares-per-second")
    finished = 1 - unfinished_hashes(reports) / counts["hashes"]
    accepted = counts["accepted"] / counts["found"]
    return {
        "counted_hashrate": round(counts["hashes"] / (ended - began), 1),
        "settled_hashrates": [round(rate, 1) for rate in settled_rates(reports)],
        "hashes_by_job": [round(each) for each in by_job.values()],
        "found_per_second": round(counts["found"] / (ended - began), 1),
        **{kind: counts[kind] for kind in ("found", "accepted", "stale", "discarded", "unchecked")},
        "finished_of_counted": round(finished, 4),
        "accepted_of_found": round(accepted, 4),
        "delivered_of_counted": round(finished * accepted, 4),
        "longest_gap_seconds": round(longest_gap(reports, began, ended), 2),
    }


async def steady(pool, miner, seconds, job_seconds, shares_per_second):
    """Mine whole jobs, each of which is begun and ended by a clean job."""
    await set_share_rate(pool, miner, shares_per_second)
    job_seconds = min(job_seconds, seconds)
    work, cpu, began = pool.tally.work, total_of(cpu_seconds, miner), time.monotonic()
    for _ in range(round(seconds / job_seconds)):
        pool.move_tip()
        await asyncio.sleep(job_seconds)
    work, ended = pool.tally.work - work, time.monotonic()
    pool.move_tip()
    cpu = total_of(cpu_seconds, miner) - cpu
    await asyncio.sleep(LAST_ANSWERS_SECONDS)
    found = account_for_jobs(miner.notes(), began, ended)
    pool_hashrate = work / (ended - began)
    return found | {
        "pool_hashrate": round(pool_hashrate, 1),
        "pool_of_counted": round(pool_hashrate / found["counted_hashrate"], 4),
        "steady_cpu_percent": round(100 * cpu / (ended - began), 1),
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
    algorithm = parse_algorithm(options.algorithm)
    if not issubclass(pool_type(algorithm), LinePool):
        raise UsageError("this algorithm's pools push no jobs, so there is nothing to time")
    gc.freeze()  # The pool runs here, and its pauses would count against the miner.
    async with Stage() as stage:
        # A job of the pool's own would cut short one that is being timed.
        chain = chain_options(options, algorithm)
        pool = await stage.pool(options.algorithm, job_seconds=math.inf, **chain)
        began = time.monotonic()
        miner = await stage.miner([pool], *options.miner, probed=True)
        await miner.hashing()
        found = {"algorithm": options.algorithm, "start": round(time.monotonic() - began, 1)}
        # This also compiles the pool's hash and makes its cache, before any share has to wait.
        timing = asyncio.to_thread(checkable_per_second, pool.present_algorithm)
        checkable, _ = await asyncio.gather(timing, asyncio.sleep(WARM_UP_SECONDS))
        found["rss_megabytes_at_start"] = round(total_of(megabytes, miner))
        if options.calm:
            found |= await calm(pool, miner, options.calm)
        if options.steady:
            share_rate = options.shares_per_second or checkable
            found |= await steady(pool, miner, options.steady, options.job_seconds, share_rate)
        if options.switches and isinstance(pool, StratumPool):
            found |= await switches(pool, miner, options.switches)
        found["rss_megabytes_at_end"] = round(total_of(megabytes, miner))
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
        help="while steady (default: what one core can easily check)",
    )
    parser.add_argument(
        "--job-seconds",
        type=number_from(0.1),
        default=JOB_SECONDS,
        help="between clean jobs while steady (default: %(default)s)",
    )
    add_chain_arguments(parser)
    parser.add_argument("--switches", metavar="JOBS", type=number_from(0, whole=True), default=200)
    parser.add_argument("miner", nargs="*")
    perform(main(parser.parse_args()))
