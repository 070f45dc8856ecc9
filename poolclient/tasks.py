"""Ends asyncio tasks together, and keeps side jobs from ending the main one."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Coroutine
from typing import Any, NoReturn
from weakref import WeakSet

log = logging.getLogger(__name__)

RESTART_SECONDS = 10

_ending: WeakSet[asyncio.Task[Any]] = WeakSet()
"""`Task.cancelling` would not do, because it also counts a timeout that the task will survive."""


async def end_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancels each once, so that none is interrupted while it cleans up, and waits for them."""
    for task in tasks:
        if task not in _ending:
            _ending.add(task)
            task.cancel()
    if tasks:
        await asyncio.wait(tasks)


async def first_to_fail(*jobs: Coroutine[Any, Any, NoReturn]) -> NoReturn:
    """Runs them until one raises, ends the others, and raises the same."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await end_all(tasks)
    errors = [task.exception() for task in done]  # Each is fetched, so that asyncio logs none.
    raise next(filter(None, errors))


async def keep_running(name: str, side_job: Callable[[], Awaitable[NoReturn]]) -> NoReturn:
    """Run a job that mining does not depend on, and start it again whenever it fails."""
    while True:
        try:
            await side_job()
        except Exception as error:
            log.error("a fault in %s, worth reporting: %r; mining goes on", name, error)
        await asyncio.sleep(RESTART_SECONDS)
