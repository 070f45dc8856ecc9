"""Tests the size of launches on a simulated device whose timer may be wrong."""

from collections import deque

import pytest

from poolclient.opencl import timer
from poolclient.opencl.search import Intensity

INTENDED, POLL = 0.015, 0.0075
TIMERS = {
    "right": lambda seconds: seconds,
    "always a nanosecond": lambda seconds: 1e-9,
    "always zero": lambda seconds: 0,
    "always a millisecond": lambda seconds: 1e-3,
    "ticks taken for nanoseconds": lambda seconds: seconds / 83,
    "backwards": lambda seconds: -seconds,
    "no start": lambda seconds: 86400,
}


class Clock:
    now = 0.0


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(timer, "now", lambda: clock.now)
    clock = Clock()
    return clock


def launch_times(clock, reported, launches=200):
    """Keep two launches queued, as a device process does, and return how long each really took."""
    stopwatch, intensity = timer.LaunchTimer(), Intensity(0.001)
    in_flight, busy_until, times = deque(), 0, []
    while len(times) < launches:
        while len(in_flight) < timer.IN_FLIGHT:
            busy_until = max(busy_until, clock.now) + intensity.per_launch
            in_flight.append((intensity.per_launch, clock.now, busy_until))
        clock.now += POLL
        while in_flight and in_flight[0][2] <= clock.now:
            seconds, queued_at, _ = in_flight.popleft()
            measured = stopwatch.seconds(reported(seconds), queued_at)
            intensity.learn(seconds * INTENDED / measured)
            times.append(seconds)
    return times


@pytest.mark.parametrize("name", TIMERS)
def test_launches_settle_near_the_intended_time_whatever_the_driver_reports(clock, name):
    times = launch_times(clock, TIMERS[name])
    assert max(times) < 1  # Windows resets a driver after 2 s.
    assert all(INTENDED / 2 < seconds < 2 * INTENDED for seconds in times[100:])


def test_a_right_timer_is_trusted_again_after_the_host_has_stalled(clock):
    stopwatch = timer.LaunchTimer()
    clock.now = 5
    assert stopwatch.seconds(0.012, queued_at=0) == 5
    clock.now = 5.015
    assert stopwatch.seconds(0.012, queued_at=5) == 0.012


def test_a_brief_launch_is_timed_by_the_device_though_the_host_looks_late(clock):
    stopwatch = timer.LaunchTimer()
    clock.now = 0.02
    assert stopwatch.seconds(0.0001, queued_at=0) == 0.0001
