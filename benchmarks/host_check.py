"""Times the host's check of a share, how long it stalls the event loop, and checks in parallel."""

import argparse
import asyncio
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from poolclient.algorithms import family_of, parse_algorithm, reference_hash
from poolclient.system.cpu import usable_cores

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


def checks_per_second(algorithm, header, threads):
    inputs = [header.with_nonce(nonce) for nonce in range(CHECKS * threads)]
    began = time.perf_counter()
    with ThreadPoolExecutor(threads) as executor:
        list(executor.map(lambda data: reference_hash(algorithm, data), inputs))
    return len(inputs) / (time.perf_counter() - began)


async def main(names, threads):
    for algorithm in map(parse_algorithm, names):
        family = family_of(algorithm)
        algorithm, message = family.typical(algorithm), family.sample_header(b"")
        cold, *warm = [await check(algorithm, message.with_nonce(n)) for n in range(CHECKS)]
        seconds, stalls = zip(*warm, strict=True)
        print(
            f"{algorithm}: {statistics.median(seconds):.3f} s, the loop waiting up to "
            f"{max(stalls):.3f} s; the first took {cold[0]:.1f} s, with waits up to {cold[1]:.3f} s"
        )
        alone, together = (checks_per_second(algorithm, message, n) for n in (1, threads))
        print(f"{algorithm}: {alone:.1f} a second in one thread, and {together:.1f} in {threads}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="+")
    parser.add_argument("--threads", type=int, default=max(int(usable_cores()) // 2, 2))
    options = parser.parse_args()
    asyncio.run(main(options.algorithms, options.threads))
