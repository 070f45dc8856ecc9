"""Simulates months of mining, to count false alarms about shares and to time the true ones.

The rig finds a share every 10 s on average at full duty. Every hour its duty changes, to 0 a fifth
of the time, and the pool moves its difficulty by up to four times either way. The simulation feeds
the daemon's own checks, but leaves out the five minutes for which a low rate must also last.
"""

import argparse
import itertools
import statistics
from fractions import Fraction

import numpy as np

from poolclient.algorithms import parse_algorithm
from poolclient.engine.statistics.records import PoolRecord
from poolclient.model.job import Job, Outcome, Share, ShareStatus
from poolclient.model.target import Target

STEP_SECONDS, HOUR = 10, 3600
SHARE = Share(Job("", parse_algorithm("sha256d"), None, Target(1), Fraction(1)), 0, 0, b"", 0)
ACCEPTED, STALE = Outcome(SHARE, ShareStatus.ACCEPTED), Outcome(SHARE, ShareStatus.STALE)


def mine(luck, stale, found):
    """After each step, yield the shares expected so far, and whether any check has failed.

    The rig finds the fraction `found` of its shares, and the fraction `stale` of those are stale.
    """
    record, expected, now = PoolRecord(), 0, 0
    while True:
        duty = 0 if luck.random() < 0.2 else luck.uniform(0.2, 1)
        a_step = duty * 4 ** luck.uniform(-1, 1)
        for shares in luck.poisson(a_step * found, HOUR // STEP_SECONDS).tolist():
            now += STEP_SECONDS
            expected += a_step
            record.rate_check.expect(a_step)
            for _ in range(shares):
                record.add_share(SHARE, now)
                record.add(STALE if luck.random() < stale else ACCEPTED, now)
            yield expected, record.rate_check.has_failed, record.fails_shares(now)


def count_alarms(luck, stale, months):
    steps = itertools.islice(mine(luck, stale, 1), months * 30 * 24 * HOUR // STEP_SECONDS)
    low_rate = rejections = 0
    for (_, was_low, was_rejecting), (_, is_low, is_rejecting) in itertools.pairwise(steps):
        low_rate += is_low and not was_low
        rejections += is_rejecting and not was_rejecting
    return low_rate, rejections


def shares_until_alarm(luck, found):
    return next(expected for expected, is_low, _ in mine(luck, 0, found) if is_low)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=int, default=12)
    months, luck = parser.parse_args().months, np.random.default_rng(1)
    for stale in (0, 0.02, 0.05):
        low_rate, rejections = count_alarms(luck, stale, months)
        print(
            f"{stale:.0%} stale for {months} months: {low_rate} alarms of a low rate, "
            f"{rejections} of rejections",
            flush=True,
        )
    for found in (0, 0.5, 0.7):
        median = statistics.median(shares_until_alarm(luck, found) for _ in range(200))
        print(f"{found:.0%} of shares found: an alarm after {median:.0f} expected shares (median)")


if __name__ == "__main__":
    main()
