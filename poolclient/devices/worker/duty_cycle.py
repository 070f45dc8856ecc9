"""Rests a device between launches, so that it works for only its duty's share of the time."""

import math
from dataclasses import dataclass

SLACK_SECONDS = 0.1
"""Rest that came late, or lasted too long, is made up for within this."""


@dataclass
class DutyCycle:
    duty: float = 1.0
    _debt: float = 0.0
    """Seconds of work done ahead of the duty."""
    _reckoned: float = 0.0

    def worked(self, seconds: float) -> None:
        self._debt += seconds

    def rest(self, now: float) -> float:
        """The seconds until the next launch is due."""
        earned, self._reckoned = (now - self._reckoned) * self.duty, now
        self._debt = max(self._debt - earned, -SLACK_SECONDS * self.duty) if self.duty < 1 else 0
        return max(self._debt, 0) / self.duty if self.duty else math.inf
