"""A limit on how often something may happen, with room for a burst."""


class TokenBucket:
    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second, self._burst = per_second, burst
        self._left, self._updated = burst, 0.0

    def take(self, now: float) -> bool:
        """Spend one token if the bucket has one, and tell whether it did."""
        self._left = min(self._left + (now - self._updated) * self._per_second, self._burst)
        self._updated = now
        if self._left < 1:
            return False
        self._left -= 1
        return True
