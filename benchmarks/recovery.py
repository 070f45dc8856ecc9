"""Times how `poolclient run` recovers from each fault, and measures its memory under floods.

Arguments after -- go to the miner.
"""

import argparse
import asyncio
import os
import signal
import time
from decimal import Decimal

from stage import Stage, megabytes, perform, seconds_until

from poolclient.algorithms import parse_algorithm
from poolclient.protocols.common.testpool.faults import Fault

FOR_GOOD = 10**6
FLOOD_SECONDS = 20


async def until_paid(pool):
    before = pool.tally.accepted
    return await seconds_until(lambda: pool.tally.accepted > before)


async def failover(stage, primary, backup, start):
    await start()
    await until_paid(primary)
    stage.meanwhile(primary.inject(Fault.HANG_UP, 60))
    began = time.monotonic()
    yield "from the primary closing to a share at the backup", await until_paid(backup)
    await until_paid(primary)
    yield "from the primary's return to a share there", time.monotonic() - began - 60
    await asyncio.sleep(5)
    stage.meanwhile(primary.inject(Fault.IGNORE, FOR_GOOD))
    yield "from the primary ignoring shares to a share at the backup", await until_paid(backup)


async def no_first_job(stage, primary, backup, start):
    stage.meanwhile(primary.inject(Fault.DEAF, FOR_GOOD))
    await start()
    yield "from connecting to a mute primary to a share at the backup", await until_paid(backup)


async def unfit_backup(stage, primary, backup, start):
    too_large = await stage.pool("sha256d")
    too_large.algorithm = parse_algorithm("scrypt-chacha:30")  # One such hash needs 256 GiB.
    await start([primary, too_large, backup])
    await until_paid(primary)
    stage.meanwhile(primary.inject(Fault.HANG_UP, FOR_GOOD))
    seconds = await until_paid(backup)
    yield "from the primary closing to a share past a backup that does not fit", seconds


async def hang_ups(stage, primary, backup, start):
    async def answer_and_hang_up(miner, request):
        await answer(miner, request)
        if request["method"] == "mining.authorize":
            miner.writer.close()

    answer, primary._answer = primary._answer, answer_and_hang_up
    miner = await start([primary])
    await asyncio.sleep(20)
    (status,) = (await miner.status())["pools"]
    yield "connections in 20 s to a pool that hangs up after each login", status["connections"]


async def devices(stage, primary, backup, start):
    miner = await start()
    for blow, name in ((signal.SIGKILL, "killing"), (signal.SIGSTOP, "freezing")):
        await until_paid(primary)
        os.kill(await miner.device_pid(), blow)
        await asyncio.sleep(0.5)
        yield f"from {name} the device process to a share", 0.5 + await until_paid(primary)


async def floods(stage, pool, backup, start):
    def send(line):
        for each in pool._miners.values():
            each.writer.write(line)

    def move_tip():
        for _ in range(10):
            pool.move_tip()

    def make_easy():
        if pool.difficulty == usual:
            pool.set_difficulty(Decimal("1e-12"))

    miner, usual = await start([pool]), pool.difficulty
    for name, act, interval in (
        ("a 20 MB line", lambda: send(b'"' + b"x" * 20_000_000 + b'"\n'), 1),
        ("50,000 nested brackets", lambda: send(b"[" * 50_000 + b"]" * 50_000 + b"\n"), 1),
        ("1,000 jobs a second", move_tip, 0.01),
        ("a target that every hash meets", make_easy, 0.1),
    ):
        await until_paid(pool)
        await asyncio.sleep(3)
        normal, slowest, began = megabytes(miner.process.pid), 0, time.monotonic()
        for step in range(int(FLOOD_SECONDS / interval)):
            act()
            if step * interval % 0.5 < interval:
                asked = time.monotonic()
                await miner.status()
                slowest = max(slowest, time.monotonic() - asked)
            await asyncio.sleep(began + (step + 1) * interval - time.monotonic())
        yield (
            f"{name}: MB above normal, at the peak",
            megabytes(miner.process.pid, "VmHWM") - normal,
        )
        yield f"{name}: the slowest status", slowest


async def play(scene, options):
    async def start(only=None):
        return await stage.miner(only or pools, *options.miner)

    async with Stage() as stage:
        pools = [await stage.pool("sha256d", options.difficulty) for _ in range(2)]
        async for name, figure in scene(stage, *pools, start):
            print(f"{figure:7.2f}  {name}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--difficulty", default="0.0003", help="for several shares a second")
    parser.add_argument("miner", nargs="*")
    options = parser.parse_args()
    for scene in (failover, no_first_job, unfit_backup, hang_ups, devices, floods):
        perform(play(scene, options))
