"""Has the files that algorithms need in place before any device starts, and shows how that goes."""

import asyncio
import logging
from collections.abc import Iterable

from poolclient.algorithms import family_of
from poolclient.cli.output import progress_bar
from poolclient.model.algorithm import Algorithm

log = logging.getLogger(__name__)

LOG_SECONDS = 5
TICK_SECONDS = 0.1


class _StoppedError(Exception):
    pass


async def provide_files(algorithms: Iterable[Algorithm], stop: asyncio.Event) -> None:
    """Returns early if `stop` is set."""
    doing, done, said = "", 0.0, ""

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
        quiet = 0.0
        try:
            with progress_bar(path.name, 1) as show:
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
