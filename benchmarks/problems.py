"""Times how soon `poolclient run` lists a pool's fault, clears it, and tells a webhook of both.

The miner finds about a share a second, and `notify.after` is 20 s. Arguments after -- go to it.
"""

import argparse
import asyncio
import os
import time

from aiohttp import web
from aiohttp.test_utils import RawTestServer
from stage import Stage, perform, set_share_rate

from poolclient.protocols.common.testpool.faults import Fault

POLL_SECONDS = 0.2
AFTERWARDS_SECONDS = 10


async def watch(fault, seconds, pool_count, arguments):
    """Print each change in the list of problems, and each notice, with the time since the fault."""

    def say(text):
        print(f"{time.monotonic() - began:6.1f} s  {text}", flush=True)

    async def receive(request):
        say(f"notice: {(await request.json())['text']!r}")
        return web.Response()

    async def misbehave():
        await pools[0].inject(fault, seconds)
        say("the fault ends")

    os.environ["POOLCLIENT_NOTIFY__AFTER"] = "20"
    async with Stage() as stage:
        hook = await stage.enter_async_context(RawTestServer(receive))
        pools = [await stage.pool("scrypt") for _ in range(pool_count)]
        miner = await stage.miner(pools, "--notify", str(hook.make_url("/")), *arguments)
        await miner.hashing()
        for pool in pools:
            await set_share_rate(pool, miner, 1)
            pool.move_tip()
        await asyncio.sleep(10)
        began, listed = time.monotonic(), []
        stage.meanwhile(misbehave())
        while listed or time.monotonic() - began < seconds:
            problems = (await miner.status())["problems"]
            if (present := [(each["kind"], each["since"]) for each in problems]) != listed:
                say(f"problems: {[each['message'] for each in problems]}")
            listed = present
            await asyncio.sleep(POLL_SECONDS)
        await asyncio.sleep(AFTERWARDS_SECONDS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fault", type=Fault, default=Fault.REFUSE)
    parser.add_argument("--seconds", type=float, default=90, help="how long the fault lasts")
    parser.add_argument("--pools", type=int, default=1, help="2 gives the miner a backup")
    parser.add_argument("arguments", nargs="*")
    options = parser.parse_args()
    perform(watch(options.fault, options.seconds, options.pools, options.arguments))


if __name__ == "__main__":
    main()
