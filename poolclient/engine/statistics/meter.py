"""Measures rates over sliding windows, in bounded memory."""

import bisect
from collections import deque

LONGEST_WINDOW = 900
RESOLUTION = 0.5


class Meter:
    """A running total, with enough of its past to give its rate over the last 15 minutes."""

    def __init__(self) -> None:
        self.total = 0.0
        self.updated = 0.0
        self._history: deque[tuple[float, float]] = deque(
            maxlen=int(LONGEST_WINDOW / RESOLUTION) + 2
        )

    def start(self, now: float) -> None:
        """Start the clock, unless it is running. No rate is averaged over any earlier time."""
        if not self._history:
            self._history.append((now, self.total))
            self.updated = now

    def add(self, amount: float, now: float) -> None:
        self.start(now)
        self.total += amount
        self.updated = now
        if now - self._history[-1][0] >= RESOLUTION:
            self._history.append((now, self.total))

    def rate(self, window: float, now: float) -> float:
        """Return the amount per second over the last `window` seconds.

        If the meter was started more recently, the rate is over the time since then.
        """
        if not self._history:
            return 0.0
        if now - self.updated < RESOLUTION and self.updated > self._history[0][0]:
            # Amounts arrive in bursts, so if one has just arrived, the window ends with it.
            now = self.updated
        opening = max(now - window, self._history[0][0])
        at = bisect.bisect_right(self._history, opening, key=lambda sample: sample[0])
        sampled, before = self._history[at - 1]
        if at == len(self._history) and opening - sampled >= RESOLUTION:
            return 0.0  # Anything added inside the window would have left a sample.
        if opening - sampled < 2 * RESOLUTION:
            # Start the window slightly earlier, at a sample, where the total is known exactly.
            opening = sampled
        return (self.total - before) / (now - opening) if now > opening else 0.0
