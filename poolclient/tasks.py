"""Helpers that cancel asyncio tasks as a group, and restart background tasks that fail."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Coroutine
from typing import Any, NoReturn
from weakref import WeakSet

log = logging.getLogger(__name__)

RESTART_SECONDS = 10

_ending: WeakSet[asyncio.Task[Any]] = WeakSet()
"""The tasks that `end_all` has already cancelled.

`Task.cancelling` cannot tell this, because it also counts a timeout that the task will survive.
"""


async def end_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancel the tasks, and wait until they have ended.

    No task is cancelled twice, even by separate calls, so that its clean-up is not interrupted.
    """
    for task in tasks:
        if task not in _ending:
            _ending.add(task)
            task.cancel()
    if tasks:
        await asyncio.wait(tasks)


async def first_to_fail(*jobs: Coroutine[Any, Any, NoReturn]) -> NoReturn:
    """Run the coroutines until one raises, then cancel the others and raise that exception."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await end_all(tasks)
    # Every exception is retrieved, or asyncio would log the others as never retrieved.
    errors = [task.exception() for task in done]
    raise next(filter(None, errors))


async def keep_running(name: str, side_job: Callable[[], Awaitable[NoReturn]]) -> NoReturn:
    """Run a background task that mining does not depend on, and restart it whenever it fails."""
    while True:
        try:
            await side_job()
        except Exception as error:
            log.error("a fault in %s, worth reporting: %r; mining goes on", name, error)
        await asyncio.sleep(RESTART_SECONDS)
