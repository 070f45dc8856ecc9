"""Measures how well watt targets are held, and the hashrate that status polling costs.

It mines at the built-in pool. The draw is read from the energy counter of the first NVIDIA card,
not from the daemon. Arguments after -- go to the miner.
"""

import argparse
import asyncio
import json
import os
import statistics
import time

import aiohttp
import pynvml
from stage import Stage, counted_rate, perform, set_share_rate

from poolclient.tasks import end_all

TOKEN = "benchmark"
SETTLE_SECONDS, HOLD_SECONDS = 10, 30
CLIENTS, TURNS, TURN_SECONDS = 20, 3, 7


async def hold(miner, watts):
    url, headers = miner.url.replace("status", "power"), {"Authorization": f"Bearer {TOKEN}"}
    pynvml.nvmlInit()
    card = pynvml.nvmlDeviceGetHandleByIndex(0)
    async with aiohttp.request("POST", url, headers=headers, json={"watts": watts}) as response:
        response.raise_for_status()
    await asyncio.sleep(SETTLE_SECONDS)
    began, before = time.monotonic(), pynvml.nvmlDeviceGetTotalEnergyConsumption(card)
    hashrate = await counted_rate(miner, HOLD_SECONDS)
    joules = (pynvml.nvmlDeviceGetTotalEnergyConsumption(card) - before) / 1000
    drawn, now = joules / (time.monotonic() - began), await miner.status()
    return {
        "target": watts,
        "drawn": round(drawn, 1),
        "shown": round(now["power"]["watts"], 1),
        "duty": round(now["devices"][0]["duty"], 3),
        "hashrate": round(hashrate),
    }


async def crowd(miner):
    """Alternate runs with and without polling, since a card's speed drifts as it warms."""

    async def poll():
        nonlocal answers
        async with aiohttp.ClientSession() as session:
            while True:
                async with session.get(miner.url, raise_for_status=True) as response:
                    await response.read()
                answers += 1

    answers, quiet, crowded = 0, [], []
    for _ in range(TURNS):
        quiet.append(await counted_rate(miner, TURN_SECONDS))
        clients = [asyncio.create_task(poll()) for _ in range(CLIENTS)]
        crowded.append(await counted_rate(miner, TURN_SECONDS))
        await end_all(clients)
    return {
        "answers_per_second": round(answers / TURNS / TURN_SECONDS),
        "quiet": [round(rate) for rate in quiet],
        "crowded": [round(rate) for rate in crowded],
        "cost_percent": round(100 * (1 - statistics.mean(crowded) / statistics.mean(quiet)), 2),
    }


async def main(options):
    os.environ["POOLCLIENT_HTTP__TOKEN"] = TOKEN
    async with Stage() as stage:
        pool = await stage.pool(options.algorithm)
        miner = await stage.miner([pool], *options.miner)
        await miner.hashing()
        await set_share_rate(pool, miner, 5)
        print(json.dumps(await crowd(miner)), flush=True)
        for watts in options.watts:
            print(json.dumps(await hold(miner, watts)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-a", "--algorithm", default="scrypt")
    parser.add_argument("--watts", type=float, nargs="*", default=[300, 500])
    parser.add_argument("miner", nargs="*")
    perform(main(parser.parse_args()))
