"""The entry point of a device process."""

import contextlib
import gc
import os

from poolclient.devices.worker.channel import Channel
from poolclient.system.power import use_fine_timers
from poolclient.system.processes import join_parent
from poolclient.system.runtimes import configure_runtimes

channel = Channel(join_parent())
use_fine_timers()
configure_runtimes()

from poolclient.devices.worker.loop import serve  # noqa: E402 (pyopencl reads the environment)

# A garbage collection that scanned every imported module would take longer than the queued
# launches, and leave the device idle.
gc.freeze()
with contextlib.suppress(EOFError, ConnectionError):
    serve(channel)
    # Windows drops a report that is still unread when its sender exits, so the daemon ends us.
    while True:
        channel.receive()
os._exit(0)  # Drivers can hang or crash in their exit handlers.
