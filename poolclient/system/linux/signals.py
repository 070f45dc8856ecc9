"""The signals that stop the program, and the one that makes it reload its settings."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable

assert sys.platform != "win32"

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def guard_the_start() -> None:
    """Until the event loop runs, exit quietly on a stop signal, and hold back a reload signal."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, frame: os._exit(0))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])


def release_reload_signal() -> None:
    """Deliver a reload signal that was held back. With no handler, it ends the program."""
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])


def on_stop_signal(handler: Callable[[], None]) -> None:
    for number in STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, handler)


def on_reload_signal(handler: Callable[[], None]) -> None:
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, handler)
