"""Runs a coroutine on an event loop and a thread of its own, for callers that block.

So the caller may itself be inside a running loop, as in a notebook, and a KeyboardInterrupt reaches
only the caller, never the middle of the coroutine's work.
"""

import asyncio
import contextlib
import threading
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
        self.outcome: futures.Future[T] = futures.Future()
        self._thread = threading.Thread(target=self._run, name="poolclient")
        try:
            self._thread.start()
        except BaseException:  # A KeyboardInterrupt may come before or after `main` has begun.
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        if self.outcome.cancel():
            self.loop.close()
        with contextlib.suppress(RuntimeError):  # The loop is closed, so `main` is not running.
            self.loop.call_soon_threadsafe(self._stop)
        wait_for_any(self.outcome)
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        if not self.outcome.set_running_or_notify_cancel():
            return
        try:
            with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
                result = runner.run(self._main())
        except BaseException as error:
            self.outcome.set_exception(error)
        else:
            self.outcome.set_result(result)


def wait_for_any(*awaited: futures.Future[Any]) -> None:
    while not any(each.done() for each in awaited):
        futures.wait(awaited, WAKE_SECONDS, futures.FIRST_COMPLETED)
