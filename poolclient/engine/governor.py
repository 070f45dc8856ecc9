"""Limits the devices' power and temperature, by idling them between kernel launches.

Idling needs no privilege, and works on any device. A `Governor` in the daemon gives each device its
duty, the fraction of the time that it may work; a `DutyCycle` in the device's process enforces that
duty.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from poolclient.model.states import Limits

LEAST_DUTY = 0.01
FIRST_DUTY = 0.1
"""A rig with a watt target starts at this low duty, so that it does not overshoot."""
GAIN = 0.6
"""The fraction of the gap between measured and target watts that each correction closes.

Any gain below 1 converges.
"""


@dataclass
class DeviceLoad:
    """One device's inputs to the governor, and the governor's outputs for it.

    The caller sets `is_mining` and `temperature`. `Governor.apply` sets `hot`, which means that the
    device must idle until it has cooled, and `duty`.
    """

    is_mining: bool = False
    temperature: float | None = None
    hot: bool = False
    duty: float = 1.0


class Governor:
    """Gives all devices one duty that meets the rig's watt target, but 0 to any that is too hot."""

    def __init__(self) -> None:
        self._duty_for_watts = FIRST_DUTY
        self._target: float | None = None
        self._resting_watts = 0.0
        self._working_watts: float | None = None
        """The rig's estimated power draw when its devices work at `_duty_for_watts`."""
        self._working_devices = 0

    def correct(self, limits: Limits, devices: Sequence[DeviceLoad], watts: float | None) -> None:
        """Adjust the duty toward the watt target, given the watts drawn since the last call."""
        if watts is None:
            return
        working = _count_working(devices)
        if not working:
            self._resting_watts = min(self._resting_watts or watts, watts)
        elif limits.watts:
            error = max((limits.watts - watts) / limits.watts, -1)
            wanted = self._duty_for_watts * (1 + GAIN * error)
            self._duty_for_watts = max(min(wanted, limits.duty), LEAST_DUTY)
            self._working_watts, self._working_devices = watts, working

    def apply(self, limits: Limits, devices: Sequence[DeviceLoad]) -> None:
        """Decide for each device whether it is too hot, and what its duty is."""
        for device in devices:
            device.hot = _is_hot(device, limits)
        if limits.watts != self._target:
            self._start_below(limits.watts)
        self._share_with(sum(each.is_mining and not each.hot for each in devices))
        duty = limits.duty if limits.watts is None else min(limits.duty, self._duty_for_watts)
        for device in devices:
            stopped = device.hot or limits.paused or limits.allow_no_power
            device.duty = 0 if stopped else max(duty, LEAST_DUTY)

    def _start_below(self, target: float | None) -> None:
        """Adopt a new watt target, and cut the duty at once if the rig draws more than that.

        Waiting for the next power reading would leave the rig over the target until then.
        """
        drawn, resting = self._working_watts, self._resting_watts
        if target and drawn and target < drawn:
            ratio = (target - resting) / (drawn - resting) if target > resting else 0
            # The square leaves a margin, because power falls more slowly than the duty does.
            self._duty_for_watts = max(self._duty_for_watts * ratio**2, LEAST_DUTY)
            self._working_watts = target
        if not self._target:
            self._duty_for_watts = min(self._duty_for_watts, FIRST_DUTY)
        self._target = target

    def _share_with(self, working: int) -> None:
        """Lower the duty in proportion when more devices work, to keep total power the same."""
        if working > self._working_devices > 0:
            self._duty_for_watts *= self._working_devices / working
            self._working_devices = working


def _count_working(devices: Sequence[DeviceLoad]) -> int:
    return sum(each.duty > 0 and each.is_mining for each in devices)


def _is_hot(device: DeviceLoad, limits: Limits) -> bool:
    """Tell whether the device must idle to cool. With no temperature reading, nothing changes.

    A device becomes hot at the temperature limit, and stays hot until it has cooled to the limit
    minus the hysteresis.
    """
    if limits.temperature is None:
        return False
    if device.temperature is None:
        return device.hot
    if device.hot:
        return device.temperature > limits.temperature - limits.hysteresis
    return device.temperature >= limits.temperature
