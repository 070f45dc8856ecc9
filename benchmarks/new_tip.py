"""Times how soon a solo miner works on a new tip, at a litecoind that nine others poll.

A gateway between the miner and the node sees the first block that is solved on each new tip, and
keeps it from the node, so that only this script moves the tip.
"""

import argparse
import asyncio
import contextlib
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from stage import perform

from poolclient.system.processes import cpu_ticks
from tests.interop.litecoin import Chain
from tests.programs import Programs, until

ONE_IN_256 = "00" + "ff" * 31
LIMIT_SECONDS = 0.5


class Gateway:
    def __init__(self, chain):
        self._chain, self.solved = chain, {}

    async def handle(self, request):
        call = await request.json()
        if call["method"] == "submitblock":
            tip = bytes.fromhex(call["params"][0][:160])[4:36][::-1].hex()
            self.solved.setdefault(tip, time.monotonic())
            # A verdict makes the miner fetch work, so it is held until the next tip is solved.
            await until(lambda: list(self.solved)[-1] != tip)
            return web.json_response({"result": "stale", "error": None})
        login = {"Authorization": request.headers["Authorization"]}
        async with aiohttp.request("POST", self._chain.url, json=call, headers=login) as reply:
            answer = await reply.json()
        if isinstance(answer["result"], dict) and "target" in answer["result"]:
            answer["result"]["target"] = ONE_IN_256
        return web.json_response(answer, status=reply.status)


async def measure(stack, tips):
    chain = Chain(Path(stack.enter_context(tempfile.TemporaryDirectory())), stack)
    await until(chain.is_up)
    await chain.call("createwallet", "wallet")
    login = *chain.login(await chain.prepare()), "--http", "off", "--threads", 1
    programs, gateway = Programs(), Gateway(chain)
    stack.push_async_callback(programs.end_all)
    for _ in range(9):
        paused = await programs.start(*login, "--duty", 0)
        await paused.logs("self-test passed")
    server = await stack.enter_async_context(RawTestServer(gateway.handle))
    await programs.start(*(server.make_url("") if word == chain.url else word for word in login))
    await until(lambda: gateway.solved)

    delays, ticks, start = [], cpu_ticks(paused.process.pid), time.monotonic()
    for _ in range(tips):
        await asyncio.sleep(random.uniform(0.5, 1))
        began = time.monotonic()
        (tip,) = await chain.call("generatetoaddress", 1, login[login.index("--payout") + 1])
        delays.append(await until(lambda tip=tip: gateway.solved.get(tip)) - began)
    percent = (cpu_ticks(paused.process.pid) - ticks) / (time.monotonic() - start)
    return delays, percent


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tips", type=int, default=100)
    async with contextlib.AsyncExitStack() as stack:
        delays, percent = await measure(stack, parser.parse_args().tips)
        print(
            f"{len(delays)} new tips were solved after {statistics.median(delays):.3f} s (median) "
            f"and {max(delays):.3f} s at most; a paused miner took {percent:.1f}% of a core"
        )
    return max(delays) > LIMIT_SECONDS


if __name__ == "__main__":
    sys.exit(perform(main()))
