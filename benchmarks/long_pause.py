"""Measures the memory that a paused card gives back, and how soon it then mines again.

It mines at the built-in pool, with datasets of today's size, and reads the first NVIDIA card with
nvidia-smi. Arguments after -- go to the miner.
"""

import argparse
import asyncio
import json
import os
import time

import aiohttp
from stage import Stage, counted_rate, perform

from poolclient.algorithms import family_of, parse_algorithm

TOKEN = "benchmark"
SETTLE_SECONDS = 3


async def card():
    process = await asyncio.create_subprocess_exec(
        *("nvidia-smi", "--id=0", "--query-gpu=memory.used,power.draw", "--format=csv,noheader"),
        stdout=asyncio.subprocess.PIPE,
    )
    return (await process.communicate())[0].decode().strip()


async def order(miner, command):
    url, headers = miner.url.replace("status", command), {"Authorization": f"Bearer {TOKEN}"}
    async with aiohttp.request("POST", url, headers=headers, raise_for_status=True) as response:
        return await response.json()


async def measure(name, options):
    async with Stage() as stage:
        algorithm = parse_algorithm(name)
        typical = family_of(algorithm).typical(algorithm)
        chain = {"height": typical.height} if algorithm.needs_height else {}
        pool = await stage.pool(name, **chain)
        miner = await stage.miner([pool], *options.miner)
        await miner.hashing()
        result = {"algorithm": name, "hashrate": round(await counted_rate(miner, SETTLE_SECONDS))}
        result["mining"] = await card()
        await order(miner, "pause")
        await asyncio.sleep(options.release_after - 1)
        result["paused"] = await card()
        while not (await miner.status())["devices"][0]["memory_released"]:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        await asyncio.sleep(SETTLE_SECONDS)
        result["released"] = await card()
        pool.move_tip()
        began, hashes = time.monotonic(), (await order(miner, "resume"))["hashes"]
        while (await miner.status())["hashes"] == hashes:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        result["resumed_after"] = round(time.monotonic() - began, 2)
        result["hashrate_after"] = round(await counted_rate(miner, SETTLE_SECONDS))
        result["faults"] = (await miner.status())["devices"][0]["faults"]
    return result


async def main(options):
    os.environ["POOLCLIENT_HTTP__TOKEN"] = TOKEN
    os.environ["POOLCLIENT_POWER__RELEASE_AFTER"] = str(options.release_after)
    for name in options.algorithms:
        print(json.dumps(await measure(name, options)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-a", "--algorithms", nargs="+", default=["scrypt", "kawpow"])
    parser.add_argument("--release-after", type=float, default=300)
    parser.add_argument("miner", nargs="*")
    perform(main(parser.parse_args()))
