"""The console events that stop the program. Windows has no signal for a reload.

Python's own signal handlers will not do. They run too late when the window is closed, because
Windows ends the process as soon as the thread that brought the event returns.
"""

import asyncio
import os
import sys
import threading
from collections.abc import Callable

from poolclient.system.windows import api

assert sys.platform == "win32"

CTRL_C_EVENT, CTRL_BREAK_EVENT, CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT = 0, 1, 2, 6

_routines: list[object] = []
"""Windows may call these at any time, so they must never be collected as garbage."""


def guard_the_start() -> None:
    """Until the event loop runs, exit quietly on a stop event."""
    _on_stop_event(lambda: os._exit(0))


def release_reload_signal() -> None:
    """Do nothing, because no signal was held back."""


def on_stop_signal(handler: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    _on_stop_event(lambda: loop.call_soon_threadsafe(handler))


def on_reload_signal(handler: Callable[[], None]) -> None:
    """Do nothing, because a reload comes only over HTTP."""


def _on_stop_event(stop: Callable[[], object]) -> None:
    """Have Windows call `stop`, on a thread of its own, in place of any earlier handler."""

    def handle(event: int) -> bool:
        # A miner that started with the machine also hears of each user who logs off, and goes on.
        if event not in (CTRL_C_EVENT, CTRL_BREAK_EVENT, CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT):
            return False
        stop()
        if event in (CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT):
            threading.Event().wait()  # The program exits by itself, or Windows ends it after 5 s.
        return True

    _routines.append(routine := api.HandlerRoutine(handle))
    api.checked(api.SetConsoleCtrlHandler(routine, True))
