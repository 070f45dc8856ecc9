"""Runs a coroutine on an event loop and a thread of its own, for callers that block.

So the caller may itself be inside a running loop, as in a notebook, and a KeyboardInterrupt reaches
only the caller, never the middle of the coroutine's work.
"""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from concurrent import futures
from typing import Any, Generic, Self, TypeVar

from poolclient.system.sockets import new_event_loop

T = TypeVar("T")

WAKE_SECONDS = 0.1
"""On Windows, Ctrl-C cannot interrupt a wait for a thread, so no wait lasts longer than this."""


class Background(Generic[T]):
    """Leaving the block calls `stop` on the loop, and waits for `main` and its thread to end."""

    def __init__(
        self, main: Callable[[], Coroutine[Any, Any, T]], stop: Callable[[], None]
    ) -> None:
        self._main, self._stop = main, stop

    def __enter__(self) -> Self:
        self.loop = new_event_loop()
        self._thread = futures.ThreadPoolExecutor(1, "poolclient")
        try:
            self.outcome = self._thread.submit(self._run)
        except KeyboardInterrupt:  # It came while the thread was starting.
            self.loop.call_soon_threadsafe(self._stop)
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed, so `main` has ended.
            self.loop.call_soon_threadsafe(self._stop)
        wait_for_any(self.outcome)
        self._thread.shutdown()

    def _run(self) -> T:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            return runner.run(self._main())


def wait_for_any(*awaited: futures.Future[Any]) -> None:
    while not any(each.done() for each in awaited):
        futures.wait(awaited, WAKE_SECONDS, futures.FIRST_COMPLETED)
