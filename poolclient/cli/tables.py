"""Has the files that algorithms need in place before any device starts, and shows how that goes."""

import asyncio
import logging
from collections.abc import Iterable
from pathlib import Path

from poolclient.algorithms import heavy3
from poolclient.cli.output import progress_bar
from poolclient.core.algorithm import Algorithm

log = logging.getLogger(__name__)

LOG_SECONDS = 5
TICK_SECONDS = 0.1


class _StoppedError(Exception):
    pass


def _provide(path: Path, report: heavy3.Report) -> None:
    try:
        heavy3.provide(path, report)
    except heavy3.CacheError as error:
        log.warning("%s; keeping it in memory, so each start makes it again", error)
        heavy3.provide_in_memory(path, report)


async def provide_tables(algorithms: Iterable[Algorithm], stop: asyncio.Event) -> None:
    """Returns early if `stop` is set."""
    doing, done, said = "", 0.0, ""

    def report(activity: str, fraction: float) -> None:
        nonlocal doing, done
        doing, done = activity, fraction
        if stop.is_set():
            raise _StoppedError

    for path in {algorithm.table for algorithm in algorithms if algorithm.table}:
        providing = asyncio.create_task(asyncio.to_thread(_provide, path, report))
        quiet = 0.0
        try:
            with progress_bar("Heavy3 file", 1) as show:
                while not (await asyncio.wait([providing], timeout=TICK_SECONDS))[0]:
                    if stop.is_set():
                        break
                    show(done)
                    quiet += TICK_SECONDS
                    if doing != said or quiet >= LOG_SECONDS:
                        log.info("%s: %.0f%% of %s", doing, 100 * done, path)
                        said, quiet = doing, 0.0
        finally:  # Give the thread a moment to remove what it has half written.
            await asyncio.wait([providing], timeout=1)
            failure = providing.exception() if providing.done() else None
        if failure and not isinstance(failure, _StoppedError):
            raise failure
