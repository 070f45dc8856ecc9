"""Works out whether a schedule allows mining now, and when that will next change.

A schedule follows the clock on the wall. So a period that starts in the hour that a clock change
skips begins when the clocks jump, and a period in the hour that is repeated comes twice.
"""

import math

from poolclient.engine.clock import Clock
from poolclient.model.schedule import DAY_NAMES, WEEK, Schedule
from poolclient.model.states import ScheduleState

LOOK_AHEAD_MINUTES = 3 * WEEK
"""A weekly period that a clock change skips comes again two weeks after it last did."""


class Timetable:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._state: ScheduleState | None = None
        self._found_at = 0.0

    def state(self, schedule: Schedule | None) -> ScheduleState | None:
        if schedule is None:
            return None
        now = self._clock.wall()
        is_open = schedule.allows(self._clock.local(now))
        if not self._is_current(schedule, is_open, now):
            self._state, self._found_at = self._look_ahead(schedule, is_open, now), now
        return self._state

    def _is_current(self, schedule: Schedule, is_open: bool, now: float) -> bool:
        state = self._state
        if state is None or (state.schedule, state.is_open) != (schedule, is_open):
            return False
        return self._found_at <= now < (state.next_change or math.inf)

    def _look_ahead(self, schedule: Schedule, is_open: bool, now: float) -> ScheduleState:
        if schedule.always_allows:
            return ScheduleState(schedule, is_open)
        this_minute = 60 * int(now // 60)
        for moment in range(this_minute, this_minute + 60 * LOOK_AHEAD_MINUTES, 60):
            if schedule.allows(local := self._clock.local(moment)) != is_open:
                until = f"{DAY_NAMES[local.weekday()]} {local:%H:%M}"
                return ScheduleState(schedule, is_open, moment, until)
        return ScheduleState(schedule, is_open)
