"""Holds devices back, for the sake of power or heat, by resting them between launches.

That needs no privilege, and works on any device. A `Governor` in the daemon gives each device its
duty, the fraction of the time that it may work; a `DutyCycle` in the device's process keeps to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from poolclient.model.states import Limits

LEAST_DUTY = 0.01
FIRST_DUTY = 0.1
"""A rig with a watt target starts at this low duty, so that it does not overshoot."""
GAIN = 0.6
"""The fraction of the error in power that each step corrects. Any gain below 1 converges."""


@dataclass
class DeviceLoad:
    """What the governor needs to know about a device, and what it has decided for it."""

    is_mining: bool = False
    temperature: float | None = None
    hot: bool = False
    duty: float = 1.0


class Governor:
    """Gives all devices one duty that meets the rig's watt target, and stops each that is hot."""

    def __init__(self) -> None:
        self._duty_for_watts = FIRST_DUTY
        self._target: float | None = None
        self._resting_watts = 0.0
        self._working_watts: float | None = None
        """What the rig is thought to draw at `_duty_for_watts`."""
        self._working_devices = 0

    def correct(self, limits: Limits, devices: Sequence[DeviceLoad], watts: float | None) -> None:
        """Move the duty toward the watt target, given what the rig drew since the last call."""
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
        """Lower the duty at once for a lower target, since the next reading would come too late."""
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
        """Lower the duty in proportion when more devices work, so that the total power holds."""
        if working > self._working_devices > 0:
            self._duty_for_watts *= self._working_devices / working
            self._working_devices = working


def _count_working(devices: Sequence[DeviceLoad]) -> int:
    return sum(each.duty > 0 and each.is_mining for each in devices)


def _is_hot(device: DeviceLoad, limits: Limits) -> bool:
    """Judge the device's temperature, with hysteresis. With no reading, keep the last verdict."""
    if limits.temperature is None:
        return False
    if device.temperature is None:
        return device.hot
    if device.hot:
        return device.temperature > limits.temperature - limits.hysteresis
    return device.temperature >= limits.temperature
