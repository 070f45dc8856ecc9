"""Measures the CPU time that the live view takes, by running `run` with and without it.

The daemon mines at the built-in pool, in a pseudo-terminal. Only its own process is measured.
"""

import argparse
import asyncio
import time
from decimal import Decimal

from poolclient.protocols.stratum.testpool.pool import StratumPool
from poolclient.system.processes import cpu_ticks
from tests.builders import SHA256D
from tests.cli.terminal.emulator import POOLCLIENT, Terminal
from tests.cli.terminal.rigs import rig_of, view_of
from tests.programs import until
from tests.test_daemon import LOOPBACK

FRAMES = 200


async def measure(flags, seconds):
    pool, terminal = StratumPool(SHA256D, Decimal("0.002"), job_interval=30), Terminal(100, 30)
    async with pool.listening(LOOPBACK) as address:
        await terminal.start(f"{POOLCLIENT} -a sha256d -o {address} -u me -t 1 --http off {flags}")
        try:
            await until(lambda: pool.tally.accepted)
            ticks, sent = cpu_ticks(terminal.process.pid), len(terminal.received)
            await asyncio.sleep(seconds)
            ticks, sent = cpu_ticks(terminal.process.pid) - ticks, len(terminal.received) - sent
        finally:
            await terminal.close()
    print(
        f"{flags or 'view':8}{ticks / seconds:.2f}% of a core, {sent / seconds:.0f} bytes a second"
    )


async def main(seconds):
    for flags in ("--plain", ""):
        await measure(flags, seconds)
    view, began = view_of(rig_of(12)), time.process_time()
    for _ in range(FRAMES):
        view.render(100, 30)
    print(f"laying out twelve devices takes {(time.process_time() - began) / FRAMES * 1000:.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    asyncio.run(main(parser.parse_args().seconds))
