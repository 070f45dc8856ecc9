"""Times the host's check of a share, and how long it keeps the event loop from running."""

import argparse
import asyncio
import statistics
import time

from poolclient.algorithms import family_of, parse_algorithm, reference_hash

CHECKS = 21


async def check(algorithm, data):
    """Return the seconds that a check took, and the event loop's longest stall meanwhile."""
    began, stall = time.perf_counter(), 0
    hashing = asyncio.create_task(asyncio.to_thread(reference_hash, algorithm, data))
    while not hashing.done():
        asleep = time.perf_counter()
        await asyncio.sleep(0.001)
        stall = max(stall, time.perf_counter() - asleep)
    return time.perf_counter() - began, stall


async def main(names):
    for algorithm in map(parse_algorithm, names):
        family = family_of(algorithm)
        algorithm, message = family.typical(algorithm), family.sample_header(b"")
        cold, *warm = [await check(algorithm, message.with_nonce(n)) for n in range(CHECKS)]
        seconds, stalls = zip(*warm, strict=True)
        print(
            f"{algorithm}: {statistics.median(seconds):.3f} s, the loop waiting up to "
            f"{max(stalls):.3f} s; the first took {cold[0]:.1f} s, with waits up to {cold[1]:.3f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="+")
    asyncio.run(main(parser.parse_args().algorithms))
