"""Measures the shares, the CPU time and the memory of swarms of several sizes.

The built-in pool runs in this process, on the same cores. Memory is the highest resident size of
the swarm and its device process together. Arguments after -- go to the swarm.
"""

import argparse
import asyncio
import json
import sys
from types import SimpleNamespace

from stage import Stage, cpu_seconds, megabytes, perform, total_of

from poolclient.system.files import raise_descriptor_limit

HASHES_PER_SHARE = 32


async def measure(options, miners):
    async with Stage() as stage:
        pool = await stage.pool(options.algorithm)
        pool.set_difficulty(pool.difficulty_for(pool.present_algorithm, HASHES_PER_SHARE))
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "poolclient", "swarm", "--json", "-a", options.algorithm),
            *("-o", str(pool.address), "-u", "bench", "--miners", str(miners), *options.swarm),
            stdout=asyncio.subprocess.PIPE,
        )
        swarm, peak, seconds = SimpleNamespace(process=process), 0, 0
        output = asyncio.create_task(process.communicate())
        while not output.done():
            peak = max(peak, total_of(megabytes, swarm))
            seconds = max(seconds, total_of(cpu_seconds, swarm))
            await asyncio.wait([output], timeout=0.5)
        report = json.loads(output.result()[0])
    return {
        "miners": miners,
        "sent_percent": round(100 * report["shares_sent"] / report["shares_due"], 1),
        "accepted_by_pool": pool.tally.accepted,
        "refused_by_pool": {code.name: count for code, count in pool.tally.refused.items()},
        "megabytes": round(peak),
        "cpu_seconds": round(seconds, 1),
        "own_delay": report["own_delay"],
    }


async def main(options):
    raise_descriptor_limit()
    for miners in options.miners:
        print(json.dumps(await measure(options, miners)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-a", "--algorithm", default="scrypt")
    parser.add_argument("--miners", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("swarm", nargs="*")
    perform(main(parser.parse_args()))
