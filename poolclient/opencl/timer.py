"""Times launches by the device's own timer, or by the host's clock while that timer is wrong.

Launches are sized from their times. Some drivers report constants (Mesa 22.3 always says 1 ns), and
launches would then grow until the device seemed frozen. The host's clock is only the second choice,
because it also counts the time until the host looks.
"""

import time

IN_FLIGHT = 2
"""At most this many launches are queued on a device at once."""
SHORTEST_LAUNCH = 1e-7
"""No real launch takes fewer seconds than this."""
LONG_WAIT = 0.1
"""The host's own delays explain a wait of up to this many seconds."""
LARGEST_RATIO = 8
"""The two clocks agree if they differ by less than this factor."""


def now() -> float:
    return time.perf_counter()


class LaunchTimer:
    def __init__(self) -> None:
        self.last_seconds = 0.0
        """The time for which the latest finished launch kept the device busy."""
        self._last_end = now()
        self._trusts_device = True

    def seconds(self, reported: float, queued_at: float) -> float:
        """Return how long the launch took that has just ended, given what the driver reports."""
        end, last_end = now(), self._last_end
        # When two launches are seen to end together, each gets its part of their time.
        waited = max(end - max(last_end, queued_at), (end - queued_at) / IN_FLIGHT, SHORTEST_LAUNCH)
        longest_possible = end - min(last_end, queued_at)

        is_impossible = not SHORTEST_LAUNCH < reported < longest_possible + LONG_WAIT
        if is_impossible:
            self._trusts_device = False
        elif reported > waited / LARGEST_RATIO:
            self._trusts_device = True
        elif waited > LONG_WAIT:
            self._trusts_device = False

        self._last_end = end
        self.last_seconds = reported if self._trusts_device else waited
        return self.last_seconds
