"""Detects a device process that freezes, slows down or hashes wrongly, and counts its faults."""

from collections import deque

from poolclient.model.errors import FatalError
from poolclient.model.text import format_rate

FROZEN_SECONDS = 20
LONGEST_PREPARATION = 600
LONGEST_TICK = 2
"""A longer gap between two checks means that the daemon stalled, so only this much is counted."""
WINDOW_SECONDS = 20
SLOW_WINDOWS, SLOW_FRACTION = 2, 0.2
HISTORY_WINDOWS = 15
WRONG_HITS, AMONG_HITS = 3, 30
MOST_FAULTS, FAULT_SECONDS = 5, 600


class Watchdog:
    """Watches one device process. Its timers run only while the device should be working."""

    def __init__(self, now: float, may_slow_down: bool = False) -> None:
        self._checked_at, self._may_slow_down = now, may_slow_down
        self._hits: deque[bool] = deque(maxlen=AMONG_HITS)
        self.begin()

    def begin(self) -> None:
        """Reset the timers and the hashrate history, because a new algorithm has its own speed."""
        self._seconds = self._hashes = 0.0
        self._rates: deque[float] = deque(maxlen=HISTORY_WINDOWS)
        self.resume()

    def resume(self) -> None:
        """Reset the timers after a preparation that leaves the speed as it was."""
        self._silent_seconds = self._preparing_seconds = 0.0

    def alive(self, hashes: float = 0) -> None:
        """Record a sign of life from the process, and any hashes that it has reported."""
        self._silent_seconds = 0
        self._hashes += hashes

    def checked(self, is_right: bool) -> None:
        """Record whether a hit was right when the host hashed it again."""
        self._hits.append(is_right)

    def look(self, now: float, preparing: bool, duty: float) -> None:
        """Advance the timers, and raise FatalError if the process is frozen, slow or miscomputing.

        `duty` is the fraction of the time since the last call in which the device should have
        mined.
        """
        elapsed = min(now - self._checked_at, LONGEST_TICK)
        self._checked_at = now
        if preparing:
            self._silent_seconds += elapsed
            self._preparing_seconds += elapsed
        elif duty:
            self._silent_seconds += elapsed * duty
        else:
            self._silent_seconds = 0
        self._seconds += elapsed * duty
        if (wrong := self._hits.count(False)) >= WRONG_HITS:
            raise FatalError(f"{wrong} of its last {len(self._hits)} hashes were wrong")
        if self._silent_seconds >= FROZEN_SECONDS:
            raise FatalError(f"it has been frozen for {FROZEN_SECONDS} s")
        if self._preparing_seconds >= LONGEST_PREPARATION:
            raise FatalError(f"it was not ready after {LONGEST_PREPARATION} s")
        if self._seconds >= WINDOW_SECONDS:
            self._rates.append(self._hashes / self._seconds)
            self._hashes = self._seconds = 0
            self._check_for_slowdown()

    def _check_for_slowdown(self) -> None:
        """Raise FatalError if the latest hashrates are all far below the earlier median."""
        rates = list(self._rates)
        earlier, latest = sorted(rates[:-SLOW_WINDOWS]), max(rates[-SLOW_WINDOWS:])
        if self._may_slow_down or not earlier:
            return
        median = earlier[len(earlier) // 2]
        if latest < SLOW_FRACTION * median:
            raise FatalError(f"it has slowed from {format_rate(median)} to {format_rate(latest)}")


class Faults:
    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=MOST_FAULTS)

    def add(self, now: float) -> int:
        """Record a fault, and return how many lie within FAULT_SECONDS, this one included."""
        self._times.append(now)
        return len([time for time in self._times if now - time < FAULT_SECONDS])
