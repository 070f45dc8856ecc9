"""The clocks that holds and the schedule follow."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Clock:
    wall: Callable[[], float] = time.time
    """Gives Unix time, which goes on through a restart or a suspend, but may be set back."""
    monotonic: Callable[[], float] = time.monotonic
    local: Callable[[float], datetime] = datetime.fromtimestamp
    """Turns Unix time into what a clock on the wall shows at that moment."""

    def offset(self) -> float:
        """Return how far Unix time is ahead of monotonic time."""
        return self.wall() - self.monotonic()


SYSTEM_CLOCK = Clock()
