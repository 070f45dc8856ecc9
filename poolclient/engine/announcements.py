"""Logs each change in the holds, the schedule and the power targets."""

import logging

from poolclient.model.states import OPERATOR, Hold, Limits, ScheduleState
from poolclient.model.text import format_duration

log = logging.getLogger(__name__)


def announce(before: Limits, after: Limits, now: float) -> None:
    _announce_holds(before, after, now)
    if after.schedule != before.schedule:
        _announce_schedule(after.schedule)
    targets = after.duty, after.watts, after.is_fallback
    if targets != (before.duty, before.watts, before.is_fallback):
        watts = "no watt target" if after.watts is None else f"a target of {after.watts:g} W"
        why = ", until the controller sends one" if after.is_fallback else ""
        log.info("a duty of up to %.3g%% and %s%s", 100 * after.duty, watts, why)


def _announce_holds(before: Limits, after: Limits, now: float) -> None:
    """A hold that is only renewed is not logged, because a script may do that every minute."""
    for hold in _holds_only_in(after, before):
        who = "the operator" if hold.name == OPERATOR else f"the hold '{hold.name}'"
        length = "" if hold.until is None else f" for {format_duration(hold.until - now)}"
        log.info("paused by %s%s", who, length)
    rest = ", but the rig is still paused" if after.paused else ""
    for hold in _holds_only_in(before, after):
        if hold.name == OPERATOR and hold.until is None:
            log.info("resumed by the operator%s", rest)
        else:
            log.info("the hold '%s' has ended%s", hold.name, rest)


def _holds_only_in(these: Limits, others: Limits) -> list[Hold]:
    names = {hold.name for hold in others.holds}
    return [hold for hold in these.holds if hold.name not in names]


def _announce_schedule(state: ScheduleState | None) -> None:
    if state is None:
        log.info("there is no schedule any more")
        return
    effect = "allows mining" if state.is_open else "pauses mining"
    until = f" until {state.until}" if state.until else ""
    log.info("the schedule (%s) %s%s", state.schedule, effect, until)
