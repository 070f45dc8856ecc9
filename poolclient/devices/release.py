"""Decides when a paused device gives its memory back.

It does so by ending its process, which also frees what the driver holds for the context. A device
that only rests to cool is not paused in this sense, because it will soon work again.
"""

import math
import time

from poolclient.model.errors import FatalError

SLOW_BATCH_SECONDS = 60
"""A device keeps its memory while that holds half-done hashes which took this long."""


class LongPauseError(FatalError):
    """Ends a device's process, without counting as a fault."""

    def __init__(self) -> None:
        super().__init__("it was told to give its memory back")


class PauseTimer:
    """Times the rig's present pause. All the supervisors share one."""

    def __init__(self) -> None:
        self.release_after: float | None = None
        """The seconds of pause after which memory is given back, or None if it never is."""
        self._began = math.inf

    @property
    def is_paused(self) -> bool:
        return self._began < math.inf

    @property
    def is_long(self) -> bool:
        seconds = time.monotonic() - self._began
        return self.release_after is not None and seconds >= self.release_after

    def set_paused(self, is_paused: bool) -> None:
        self._began = min(self._began, time.monotonic()) if is_paused else math.inf
