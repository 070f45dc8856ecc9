"""Times 101 blocks at a new litecoind on regtest, and counts the solutions that are discarded."""

import argparse
import contextlib
import json
import re
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from stage import perform

from tests.interop.litecoin import Chain
from tests.programs import Programs, until

BLOCKS = 101


async def measure(stack, flags):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    chain, programs = Chain(folder, stack), Programs()
    stack.push_async_callback(programs.end_all)
    await until(chain.is_up)
    await chain.call("createwallet", "wallet")
    login, share_log = chain.login(await chain.prepare()), folder / "shares.jsonl"
    miner = await programs.run(
        *login, *flags, "--shares", BLOCKS, "--http", "off", "--share-log", share_log
    )
    entries = map(json.loads, share_log.read_text().splitlines())
    first, *_, last = (
        datetime.fromisoformat(entry["time"]) for entry in entries if entry["outcome"] == "accepted"
    )
    mined = await chain.call("getblockcount") - 1
    counts = re.findall("shares: (.*hardware errors)", miner.out)[-1]
    print(f"{mined} blocks, {(last - first).total_seconds():.1f} s from first to last; {counts}")
    return mined < BLOCKS


async def main():
    parser = argparse.ArgumentParser(description=f"{__doc__} Other flags go to poolclient.")
    async with contextlib.AsyncExitStack() as stack:
        return await measure(stack, parser.parse_known_args()[1])


if __name__ == "__main__":
    sys.exit(perform(main()))
