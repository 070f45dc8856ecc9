"""Logs the start and the end of each problem, where no other part of the miner logs them."""

import asyncio
import logging
from collections.abc import Callable, Hashable
from typing import NoReturn

from poolclient.model.problems import ProblemKind
from poolclient.model.snapshot import Problem, Snapshot
from poolclient.model.text import format_duration

log = logging.getLogger(__name__)

LOOK_SECONDS = 1
LOGGED_STARTS = {
    ProblemKind.SHARES_REJECTED,
    ProblemKind.SHARES_IGNORED,
    ProblemKind.LOW_POOL_RATE,
    ProblemKind.DEVICE_IDLE,
    ProblemKind.FORGOTTEN_PAUSE,
}
LOGGED_ENDS = {
    ProblemKind.SHARES_REJECTED: "{pool} is no longer seen to reject shares",
    ProblemKind.SHARES_IGNORED: "{pool} is no longer seen to ignore shares",
    ProblemKind.LOW_POOL_RATE: "{pool} no longer gets too few shares",
    ProblemKind.DEVICE_IDLE: "device {device} is no longer idle",
    ProblemKind.HARDWARE_ERRORS: "device {device} has stopped giving wrong hashes",
}


def by_identity(snapshot: Snapshot) -> dict[Hashable, Problem]:
    """Key each problem by what stays the same while it lasts, even if a reload reorders pools."""
    return {(each.kind, _url_of(each, snapshot), each.device): each for each in snapshot.problems}


def _url_of(problem: Problem, snapshot: Snapshot) -> str | None:
    return None if problem.pool is None else snapshot.pools[problem.pool].url


def log_changes(before: Snapshot, now: Snapshot) -> None:
    earlier, present = by_identity(before), by_identity(now)
    for key, problem in earlier.items():
        if key not in present and (wording := LOGGED_ENDS.get(ProblemKind(problem.kind))):
            ending = wording.format(pool=_url_of(problem, before), device=problem.device)
            log.info("%s, after %s", ending, format_duration(problem.seconds))
    for key, problem in present.items():
        if key not in earlier and _start_is_news(problem, now):
            log.warning("%s", problem.message)


def _start_is_news(problem: Problem, snapshot: Snapshot) -> bool:
    if problem.kind == ProblemKind.DEVICE_HOT:
        return snapshot.power.temperature_limit is None  # Thermal control logs a device that rests.
    return problem.kind in LOGGED_STARTS


async def keep_logging(snapshot: Callable[[], Snapshot]) -> NoReturn:
    before = snapshot()
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        now = snapshot()
        log_changes(before, now)
        before = now
