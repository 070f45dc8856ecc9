"""Provides the data files that algorithms need before any device starts."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterable

from poolclient.algorithms import family_of
from poolclient.model.algorithm import Algorithm

log = logging.getLogger(__name__)

LOG_SECONDS = 5
TICK_SECONDS = 0.1

ProgressBar = Callable[[str, float], contextlib.AbstractContextManager[Callable[[float], None]]]
"""Given a description and a total, this yields a function that shows how much is done."""


class _StoppedError(Exception):
    pass


async def provide_files(
    algorithms: Iterable[Algorithm],
    stop: asyncio.Event,
    progress_bar: ProgressBar = lambda description, total: contextlib.nullcontext(lambda _: None),
) -> None:
    """Create or verify each algorithm's data file on a thread. Return early if `stop` is set."""
    doing, done, last_logged = "", 0.0, ""

    def report(activity: str, fraction: float) -> None:
        nonlocal doing, done
        doing, done = activity, fraction
        if stop.is_set():
            raise _StoppedError

    for algorithm in set(algorithms):
        family = family_of(algorithm)
        if (path := family.file_of(algorithm)) is None:
            continue
        providing = asyncio.create_task(asyncio.to_thread(family.provide_file, algorithm, report))
        seconds_since_log = 0.0
        try:
            with progress_bar(path.name, 1) as show:
                while True:
                    await asyncio.wait([providing], timeout=TICK_SECONDS)
                    if providing.done() or stop.is_set():
                        break
                    show(done)
                    seconds_since_log += TICK_SECONDS
                    if doing != last_logged or seconds_since_log >= LOG_SECONDS:
                        log.info("%s: %.0f%% of %s", doing, 100 * done, path)
                        last_logged, seconds_since_log = doing, 0.0
        finally:  # Give the thread a moment to remove what it has half written.
            await asyncio.wait([providing], timeout=1)
            failure = providing.exception() if providing.done() else None
        if failure and not isinstance(failure, _StoppedError):
            raise failure
