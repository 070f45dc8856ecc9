"""Judges one device process by what it reports, and a device by how often its processes fail."""

from collections import deque

from poolclient.model.errors import FatalError
from poolclient.model.text import format_rate

FROZEN_SECONDS = 20
LONGEST_PREPARATION = 600
LONGEST_TICK = 2
"""More than this between two looks, and it was the daemon that stood still."""
WINDOW_SECONDS = 20
SLOW_WINDOWS, SLOW_FRACTION = 2, 0.2
NORM_WINDOWS = 15
WRONG_HITS, AMONG_HITS = 3, 30
MOST_FAULTS, FAULT_SECONDS = 5, 600


class Watchdog:
    """Its clocks run only while the device should be working. It raises FatalError."""

    def __init__(self, now: float) -> None:
        self._looked = now
        self._hits: deque[bool] = deque(maxlen=AMONG_HITS)
        self.begin()

    def begin(self) -> None:
        """Another algorithm, with another speed."""
        self._silent = self._preparing = self._seconds = self._hashes = 0.0
        self._rates: deque[float] = deque(maxlen=NORM_WINDOWS)

    def alive(self, hashes: float = 0) -> None:
        self._silent = 0
        self._hashes += hashes

    def checked(self, is_right: bool) -> None:
        self._hits.append(is_right)

    def look(self, now: float, preparing: bool, duty: float) -> None:
        """`duty` is the fraction of the time since the last look that it should have mined."""
        elapsed, self._looked = min(now - self._looked, LONGEST_TICK), now
        busy = 1 if preparing else duty
        self._silent = self._silent + elapsed * busy if busy else 0
        self._preparing += elapsed * preparing
        self._seconds += elapsed * duty
        if (wrong := self._hits.count(False)) >= WRONG_HITS:
            raise FatalError(f"{wrong} of its last {len(self._hits)} hashes were wrong")
        if self._silent >= FROZEN_SECONDS:
            raise FatalError(f"it has been frozen for {FROZEN_SECONDS} s")
        if self._preparing >= LONGEST_PREPARATION:
            raise FatalError(f"it was not ready after {LONGEST_PREPARATION} s")
        if self._seconds >= WINDOW_SECONDS:
            self._rates.append(self._hashes / self._seconds)
            self._hashes = self._seconds = 0
            self._compare_with_norm()

    def _compare_with_norm(self) -> None:
        rates = list(self._rates)
        earlier, latest = sorted(rates[:-SLOW_WINDOWS]), max(rates[-SLOW_WINDOWS:])
        if earlier and latest < SLOW_FRACTION * (norm := earlier[len(earlier) // 2]):
            raise FatalError(f"it has slowed from {format_rate(norm)} to {format_rate(latest)}")


class Faults:
    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=MOST_FAULTS)

    def add(self, now: float) -> int:
        """How many there have been lately, this one included."""
        self._times.append(now)
        return sum(now - time < FAULT_SECONDS for time in self._times)
