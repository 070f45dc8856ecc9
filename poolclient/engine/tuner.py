"""Searches a device's tuning parameters for the fastest values that hash correctly.

It changes one parameter at a time and keeps what is faster. Each trial is a fresh process that must
pass the self-test and has its hits verified. Values that hash wrongly or crash the driver therefore
only lose their trial.
"""

import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from poolclient.engine.measure import Measurement
from poolclient.model.errors import FatalError
from poolclient.model.text import format_rate, format_tuning

log = logging.getLogger(__name__)

LEAST_GAIN = 1.01
"""A trial must be faster by this factor to win, since a smaller gain may be noise."""

Trial = Callable[[Mapping[str, int]], Awaitable[Measurement]]


@dataclass(frozen=True)
class Verdict:
    default: Measurement
    best: Measurement
    settings: Mapping[str, int]
    """The parameters that `best` ran with: those the user fixed, and those that beat a default."""


async def tune(
    trial: Trial, held: Mapping[str, int], on_progress: Callable[[float], None]
) -> Verdict:
    """Find the fastest value of each tuning parameter, except those that `held` gives values for.

    `on_progress` gets a fraction from 0 to 1. Raises FatalError if a trial with the default values
    fails.
    """

    async def checked(settings: Mapping[str, int]) -> Measurement:
        result = await trial(settings)
        if result.hardware_errors:
            raise FatalError(f"{result.hardware_errors} hits were wrong on the host")
        log.info("%s: %s", format_tuning(settings) or "defaults", format_rate(result.hashrate))
        return result

    async def better(settings: Mapping[str, int], than: Measurement) -> Measurement | None:
        try:
            result = await checked(settings)
        except FatalError as error:
            log.warning("%s: rejected: %s", format_tuning(settings), error)
            return None
        return result if result.hashrate > LEAST_GAIN * than.hashrate else None

    best = default = await checked(held)
    chosen = start = {key: value for key, value in held.items() if key in default.parameters}
    keys = [key for key in default.parameters if key not in held]
    for at, key in enumerate(keys):
        others = best.parameters.get(key, ())[1:]
        for tried, value in enumerate(others):
            on_progress((at + tried / len(others)) / (len(keys) + 0.5))
            if result := await better(settings := chosen | {key: value}, best):
                best, chosen = result, settings
    if chosen == start:
        return Verdict(default, default, start)
    # Measure the defaults and the winner again, because the winner may have been lucky and the
    # device has warmed up.
    default = await checked(start)
    confirmed = await better(chosen, default)
    return Verdict(default, confirmed, chosen) if confirmed else Verdict(default, default, start)
