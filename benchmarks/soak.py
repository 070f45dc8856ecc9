"""Mines for a long time with a random fault every few seconds, then audits the result.

Three built-in pools speak Stratum with two algorithms, and CryptoNote's protocol. With --datasets
they serve KawPow, Etchash and Autolykos instead, and pass into new periods and epochs. They suffer
every fault that they have; the miner is told to reload, and its device process is killed or frozen.

It exits 1 unless no share was invalid or repeated, the miner's counts agree with the pools', and
the daemon's memory and descriptors stayed flat. Arguments after -- go to the miner.
"""

import argparse
import asyncio
import json
import os
import random
import signal
import statistics
import sys
import time
from collections import Counter

from stage import Stage, descriptors, megabytes, perform

from poolclient.protocols.common.testpool.base import Code
from poolclient.protocols.common.testpool.faults import Fault

POOLS = {"sha256d": "0.0003", "scrypt": "0.03", "cn/upx2": "60"}
"""These difficulties give a few shares a second from one CPU core."""
DATASET_POOLS = (
    ("kawpow", "4e-9", 974_800),
    ("etchash", "1e-8", 7_799_800),
    ("autolykos2", 500, 614_200),
)
"""Each pool has such a difficulty, and starts 200 blocks before its dataset grows. The caches are
above 32 MiB, like those of today's chains, so the C library gives their memory back when freed."""
SECONDS_BETWEEN_BLOWS = 160
"""Device faults come at most this often, since more would rightly quarantine the device."""
LONG_FAULT_SECONDS = 50
LONGEST_WAIT_SECONDS = 180
MOST_GROWTH_MB, MOST_MORE_DESCRIPTORS = 5, 2


async def torment(stage, pools, miner, options):
    """Returns the faults that it caused, and samples of the daemon's memory and descriptors."""
    dice, faults, samples = random.Random(options.seed), Counter(), []
    began = last_blow = time.monotonic()
    while (now := time.monotonic()) - began < 60 * options.minutes:
        status = await miner.status()
        assert status["shares_pending"] >= 0, status
        samples.append((megabytes(miner.process.pid, "RssAnon"), descriptors(miner.process.pid)))
        mined = [
            p for p, s in zip(pools, status["pools"], strict=True) if s["state"] == "connected"
        ]
        if now - last_blow > SECONDS_BETWEEN_BLOWS and (pid := status["devices"][0]["pid"]):
            fault, last_blow = dice.choice([signal.SIGKILL, signal.SIGSTOP]), now
            os.kill(pid, fault)
        elif (fault := dice.choice([*Fault, signal.SIGHUP])) is signal.SIGHUP:
            miner.process.send_signal(fault)
        else:
            seconds = LONG_FAULT_SECONDS if dice.random() < 0.04 else dice.uniform(0.1, 3)
            stage.meanwhile(dice.choice(pools + mined * 3).inject(fault, seconds))
        faults[fault.name] += 1
        await asyncio.sleep(dice.uniform(1, 5))
    return faults, samples


async def settled_status(miner):
    """Return the status once no share awaits an outcome, or when the longest wait is over."""
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    status = await miner.status()
    while status["shares_pending"] and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
        status = await miner.status()
    return status


def audit(pool, entries):
    """Compare the share log with a pool's tally. The pool may have counted unanswered shares."""
    ours = Counter(
        entry["outcome"] for entry in entries if entry["pool"].endswith(str(pool.address))
    )
    tally = pool.tally
    theirs = {
        "accepted": tally.accepted,
        "stale": tally.refused[Code.STALE],
        "rejected": tally.refused_on_purpose,
    }
    unheard = [theirs[share_status] - ours[share_status] for share_status in theirs]
    invalid = tally.refused.total() - theirs["stale"]
    print(f"{pool.algorithm}: the miner has {dict(ours)}, the pool {theirs} and {invalid} invalid")
    return min(unheard) >= 0 and sum(unheard) <= ours["unanswered"] and not invalid


def growth(values):
    """Compare the last fifth of the run with the second, since the first fifth is warm-up."""
    fifth = len(values) // 5
    early, late = (statistics.median(part) for part in (values[fifth : 2 * fifth], values[-fifth:]))
    print(f"  {early:.1f} early, {late:.1f} late, {max(values):.1f} at most")
    return late - early


async def main(options):
    async with Stage() as stage:
        if options.datasets:
            pools = [await stage.pool(name, each, height=at) for name, each, at in DATASET_POOLS]
        else:
            pools = [await stage.pool(*each) for each in POOLS.items()]
        miner = await stage.miner(pools, *options.miner, folder=options.keep)
        faults, samples = await torment(stage, pools, miner, options)
        status = await settled_status(miner)
        checks = {"every share has an outcome": status["shares_pending"] == 0}
        checks["a clean stop"] = await miner.stop() == 0
        entries = [json.loads(line) for line in miner.shares.read_text().splitlines()]
        log = miner.log.read_text()

    print(f"{faults.total()} faults: {dict(faults)}")
    print(f"{sum(pool['connections'] for pool in status['pools'])} connections")
    statuses = Counter(entry["outcome"] for entry in entries)
    summary = ", ".join(
        f"{statuses[share_status]} {share_status}" for share_status in list(status["shares"])[:5]
    )
    print(f"shares: {summary}")
    checks["the pools' counts"] = all([audit(pool, entries) for pool in pools])  # noqa: C419
    checks["the share log"] = f"shares: {summary}, 0 hardware errors" in log.splitlines()[-1]
    checks["no share twice"] = len({entry["header"] for entry in entries}) == len(entries)
    checks["no fault of our own"] = "Traceback" not in log and "worth reporting" not in log
    memory, open_files = zip(*samples, strict=True)
    print("anonymous memory, MB:")
    checks["flat memory"] = growth(memory) <= MOST_GROWTH_MB
    print("descriptors:")
    checks["flat descriptors"] = growth(open_files) <= MOST_MORE_DESCRIPTORS
    for name, passed in checks.items():
        print(f"{'ok' if passed else 'FAILED':7}{name}")
    return not all(checks.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--datasets", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", metavar="FOLDER", help="an empty folder for the logs")
    parser.add_argument("miner", nargs="*")
    sys.exit(perform(main(parser.parse_args())))
