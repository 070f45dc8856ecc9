"""Writes the log's lines about jobs, shares and rates, and the closing summary."""

import logging
import time
from collections.abc import Iterator

from poolclient.algorithms import block_id
from poolclient.config.pool import Pool
from poolclient.model.job import Job, Outcome, ShareStatus
from poolclient.model.snapshot import PauseReason, Snapshot, State, TotalRates
from poolclient.model.states import PoolState
from poolclient.model.text import format_duration, format_rate

log = logging.getLogger(__name__)

DISCARDS_PER_REPORT = 30


def dump_protocol(wanted: bool) -> None:
    logging.getLogger("poolclient.wire").setLevel(logging.DEBUG if wanted else logging.INFO)


def describe_shares(snapshot: Snapshot) -> str:
    counts = snapshot.shares.model_dump()
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())


def describe_rates(snapshot: Snapshot) -> list[str]:
    """Describe the hashrates. A rig that has mined several algorithms names each one in use."""
    if len(snapshot.algorithms) <= 1 or not snapshot.algorithms_in_use:
        return [_describe(snapshot.hashrates)]
    return [f"{each.algorithm} {_describe(each.hashrates)}" for each in snapshot.algorithms_in_use]


def describe_stopped_devices(snapshot: Snapshot) -> Iterator[str]:
    """Yield a line for each device that is not mining because of an error or a lack of pools."""
    for device in snapshot.devices:
        if cause := device.error or device.reason:
            yield f"device {device.number} is {device.state}: {cause}"


def _describe(rates: TotalRates) -> str:
    return (
        f"{format_rate(rates.last_10s)} (10 s), {format_rate(rates.last_1m)} (1 min), "
        f"{format_rate(rates.last_15m)} (15 min), {format_rate(rates.accepted)} by accepted shares"
    )


def describe_power(snapshot: Snapshot) -> Iterator[str]:
    """Yield one line on power and duty, unless there is no power reading and no power limit."""
    power, duty = snapshot.power, max(device.duty for device in snapshot.devices)
    draw = "unknown" if power.watts is None else f"{power.watts:.0f} W"
    if power.target_watts is not None:
        yield f"{draw}, for a target of {power.target_watts:g} W, at a duty of {duty:.0%}"
    elif power.watts is not None or duty < 1:
        yield f"{draw}, at a duty of {duty:.0%}"


def describe_holds(snapshot: Snapshot) -> Iterator[str]:
    """Yield a line for each hold, with how long it has lasted and when it ends."""
    for hold in snapshot.holds:
        left = hold.seconds_left
        end = "until it is resumed" if left is None else f"with {format_duration(left)} left"
        yield f"{hold.name}, for {format_duration(hold.held_for)} so far, {end}"


def describe_schedule(snapshot: Snapshot) -> Iterator[str]:
    """Yield one line on when the rig mines, unless it has no schedule."""
    if (schedule := snapshot.schedule) is None:
        return
    periods = "; ".join(schedule.periods)
    if schedule.next_change is None:
        yield periods
    else:
        change = "begins" if PauseReason.SCHEDULE in snapshot.pause_reasons else "ends"
        wait = format_duration(max(schedule.next_change - time.time(), 0))
        yield f"{periods} ({change} in {wait})"


def describe_solo_mining(snapshot: Snapshot) -> Iterator[str]:
    """Yield a line for each node that is being mined, with the expected time to a block."""
    for pool in snapshot.pools:
        is_mined = pool.state is PoolState.CONNECTED
        if is_mined and pool.difficulty and pool.difficulty == pool.network_difficulty:
            wait = pool.seconds_to_block
            odds = "" if wait is None else f", one expected every {format_duration(max(wait, 1))}"
            yield (
                f"height {pool.height or 'unknown'}, network difficulty {pool.difficulty:.4g}, "
                f"best share {pool.best_share or 0:.4g}, {snapshot.blocks} blocks found{odds}"
            )


def describe_prospects(snapshot: Snapshot) -> Iterator[str]:
    """Yield lines that show progress when shares are rare.

    They give the expected time to a block in solo mining, and how far each device is through a slow
    batch of hashes or the filling of its dataset.
    """
    yield from describe_solo_mining(snapshot)
    for device in snapshot.devices:
        if (done := device.batch_progress) is not None:
            yield f"device {device.number}: the hashes under way are {done:.0%} done"
        if (done := device.dataset_progress) is not None:
            yield f"device {device.number}: its dataset is {done:.0%} ready"


class MiningLog:
    def __init__(self) -> None:
        self._discards = 0

    def job(self, job: Job, pool: Pool) -> None:
        clean = ", earlier jobs are void" if job.clean else ""
        height = f" at height {job.height}" if job.height else ""
        other = f" for {job.algorithm}" if job.algorithm.name != pool.algorithm.name else ""
        log.info(
            "%s: job %s%s%s: difficulty %.6g%s",
            pool.url.address,
            pool.quote(job.id),
            other,
            height,
            job.difficulty,
            clean,
        )

    def outcome(self, outcome: Outcome, pool: Pool, so_far: int) -> None:
        share, status = outcome.share, outcome.status
        if status is ShareStatus.DISCARDED:
            # A flood of discarded shares would bury the other lines. The statistics count them all.
            self._discards += 1
            if self._discards > DISCARDS_PER_REPORT:
                return
        evidence = share.evidence if status in (ShareStatus.REJECTED, ShareStatus.STALE) else {}
        if status is not ShareStatus.DISCARDED and (found := block_id(share)):
            evidence["id"] = found
        nonce_digits = 2 * share.job.template.header(share.index).nonce_size
        is_routine = outcome.delivered or status in (ShareStatus.ACCEPTED, ShareStatus.DISCARDED)
        log.log(
            logging.INFO if is_routine else logging.WARNING,
            "%s: %s %s%s%s (job %s, device %d, nonce %s%s%s)",
            pool.url.address,
            "block" if share.job.is_solo else "share",
            "sent to a pool that never answers" if outcome.delivered else status,
            "" if outcome.delay is None else f" in {outcome.delay * 1000:.0f} ms",
            f": {outcome.reason}" if outcome.reason else f", {so_far} so far",
            pool.quote(share.job.id),
            share.device,
            f"{share.nonce:0{nonce_digits}x}",
            ", good enough for a block" if share.is_block and not share.job.is_solo else "",
            "".join(f", {name} {value}" for name, value in evidence.items()),
        )

    def report(self, snapshot: Snapshot) -> None:
        self._discards = 0
        if snapshot.state is State.MINING:
            rates = "; ".join(describe_rates(snapshot))
            log.info("rate %s; shares: %s", rates, describe_shares(snapshot))
            for line in describe_power(snapshot):
                log.info("power %s", line)
            for line in describe_prospects(snapshot):
                log.info("%s", line)
            for line in describe_stopped_devices(snapshot):
                log.warning("%s", line)
        else:
            log.info("not mining: %s", snapshot.reason)

    def summary(self, snapshot: Snapshot) -> None:
        rates = "; ".join(describe_rates(snapshot))
        log.info("stopped after %s at %s", format_duration(snapshot.uptime), rates)
        blocks = ""
        if snapshot.blocks:
            blocks = f"; {snapshot.blocks} of those accepted met the network's target"
        log.info("shares: %s%s", describe_shares(snapshot), blocks)
