"""Idles a device between launches, so that it works for only a set fraction of the time."""

import math
from dataclasses import dataclass

SLACK_SECONDS = 0.1
"""A device that has idled too long may catch up on at most this many seconds of lost time."""


@dataclass
class DutyCycle:
    duty: float = 1.0
    _debt: float = 0.0
    """How many seconds the device has worked beyond what its duty allows so far."""
    _updated_at: float = 0.0

    def worked(self, seconds: float) -> None:
        self._debt += seconds

    def rest(self, now: float) -> float:
        """Credit the time that has passed, and return the seconds until the next launch is due."""
        earned = (now - self._updated_at) * self.duty
        self._updated_at = now
        if self.duty >= 1:
            self._debt = 0
            return 0
        self._debt = max(self._debt - earned, -SLACK_SECONDS * self.duty)
        if self.duty == 0:
            return math.inf
        return max(self._debt, 0) / self.duty
