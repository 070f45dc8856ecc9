"""Loads a pool with many miners in one process, each with its own connection and real shares.

The miners share one solver. Each asks it for a share only when one is due, so the hashrate that a
swarm needs depends on the pool's difficulty.
"""

import asyncio
import contextlib
import logging
import math
import time
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from poolclient.config.pool import Pool
from poolclient.engine.link import first_job
from poolclient.engine.solver import LEASES_AT_ONCE, Solver
from poolclient.model.errors import FatalError
from poolclient.model.job import ShareStatus
from poolclient.model.text import format_rate
from poolclient.swarm.member import Member
from poolclient.swarm.tally import Report, Tally
from poolclient.tasks import end_all

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.05
PROGRESS_SECONDS = 10
LAST_ANSWERS_SECONDS = 3
MEASURING_SECONDS = 1
"""The solver's hashrate is trusted once it has searched for this long."""


@dataclass(frozen=True)
class Load:
    miners: int
    seconds: float
    share_interval: float
    ramp: float = 0
    """The miners' first connections are spread evenly over this many seconds."""
    storm_at: float | None = None
    """After this many seconds, every miner drops its connection and connects again at once."""

    def start_of(self, index: int) -> float:
        return self.ramp * index / self.miners

    def first_share_of(self, index: int) -> float:
        """Return when a miner's first share is due. The miners' shares are spread evenly."""
        return self.start_of(index) + self.share_interval * index / self.miners

    def shares_due(self, seconds: float) -> int:
        spans = (seconds - self.first_share_of(index) for index in range(self.miners))
        return sum(math.ceil(span / self.share_interval) for span in spans if span > 0)


class Swarm:
    def __init__(self, pool: Pool, load: Load, solver: Solver) -> None:
        self._load, self._solver, self._tally = load, solver, Tally()
        self._members = [
            Member(replace(pool, user=f"{pool.user}.{number}"), load.share_interval, self._tally)
            for number in range(1, load.miners + 1)
        ]
        self._began, self._ended = time.monotonic(), math.inf

    async def run(self, stop: asyncio.Event) -> Report:
        """Run until the time is up or `stop` is set. Raises FatalError if the solver fails."""
        load, self._began = self._load, time.monotonic()
        end, turns = self._began + load.seconds, asyncio.Semaphore(3 * LEASES_AT_ONCE)
        connections: list[asyncio.Task[Any]] = []
        working: list[asyncio.Task[Any]] = [asyncio.create_task(stop.wait())]
        working += map(asyncio.create_task, (self._time_the_event_loop(), self._log_progress()))
        storm = asyncio.get_running_loop().call_later(load.storm_at or math.inf, self.storm)
        for index, member in enumerate(self._members):
            start, first = load.start_of(index), load.first_share_of(index)
            sending = member.send_shares(self._began + first, end, self._solver, turns)
            connections.append(asyncio.create_task(member.stay_connected(self._began + start)))
            working.append(asyncio.create_task(sending))
        try:
            done, _ = await asyncio.wait(
                working + connections, timeout=load.seconds, return_when=asyncio.FIRST_COMPLETED
            )
            self._ended = time.monotonic()
            await end_all(working)
            for task in done:
                task.result()
            await self._wait_for_the_last_answers()
        finally:
            storm.cancel()
            await end_all(working + connections)
            for member in self._members:
                await member.source.close()
        return self.report()

    async def _time_the_event_loop(self) -> NoReturn:
        while True:
            due = time.monotonic() + LOOK_SECONDS
            await asyncio.sleep(LOOK_SECONDS)
            self._tally.own_delay.add(time.monotonic() - due)

    async def _log_progress(self) -> NoReturn:
        has_warned = False
        while True:
            await asyncio.sleep(PROGRESS_SECONDS)
            now = self.report()
            log.info(
                "%.0f s: %d of %d miners have logged in; %d shares sent, %d accepted, %d rejected",
                now.seconds, now.logged_in, now.miners, now.shares_sent, now.accepted, now.rejected,
            )  # fmt: skip
            if now.difficulty_too_high and not has_warned:
                has_warned = True
                log.warning("%s", advice_on_difficulty(now))

    def storm(self) -> None:
        log.info("reconnect storm: every miner drops its connection")
        for member in self._members:
            member.reconnect_now()

    async def _wait_for_the_last_answers(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(LAST_ANSWERS_SECONDS):
                while any(member.source.awaited for member in self._members):  # noqa: ASYNC110
                    await asyncio.sleep(LOOK_SECONDS)

    def report(self) -> Report:
        seconds = min(min(time.monotonic(), self._ended) - self._began, self._load.seconds)
        tally, solver = self._tally, self._solver
        jobs = [member.last_job for member in self._members if member.last_job]
        needed = sum(job.target.expected_hashes for job in jobs) / self._load.share_interval
        is_measured = solver.busy_seconds >= min(MEASURING_SECONDS, self._load.seconds / 2)
        return Report(
            miners=self._load.miners,
            seconds=seconds,
            logged_in=tally.logged_in,
            connections=tally.connections,
            failures=dict(tally.failures.most_common()),
            shares_due=self._load.shares_due(seconds),
            shares_sent=tally.submitted - tally.shares[ShareStatus.DISCARDED],
            **{status.value: tally.shares[status] for status in ShareStatus},
            rejections=dict(tally.rejections.most_common()),
            login_delay=tally.login_delay.percentiles(),
            answer_delay=tally.answer_delay.percentiles(),
            job_spread=tally.job_spread.percentiles(),
            storm_delay=tally.storm_delay.percentiles(),
            own_delay=tally.own_delay.percentiles(),
            difficulty=sum(float(job.difficulty) for job in jobs) / len(jobs) if jobs else None,
            hashrate=solver.hashrate,
            hashrate_needed=needed,
            difficulty_too_high=is_measured and needed > solver.hashrate,
        )


async def prepare_for(pool: Pool, solver: Solver) -> None:
    """Build the kernels and any dataset, so that their time does not count as the swarm's.

    Where they depend on the chain's height, one extra login asks the pool for a job.
    """
    algorithm = pool.algorithm
    if not algorithm.is_settled:
        try:
            algorithm = (await first_job(replace(pool, user=f"{pool.user}.1"))).algorithm
        except FatalError:
            return  # The miners will meet the same failure, and count it.
    await solver.prepare(algorithm)


def advice_on_difficulty(report: Report) -> str:
    return (
        f"the pool's difficulty of {report.difficulty:.3g} is too high for the rate asked for: "
        f"that takes {format_rate(report.hashrate_needed)}, and the swarm reached "
        f"{format_rate(report.hashrate)}; lower the difficulty, use fewer --miners, or give a "
        "longer --share-interval"
    )
