"""The kinds of problem that a snapshot can list. Their values are public, like its fields."""

from collections.abc import Sized
from enum import StrEnum


class ProblemKind(StrEnum):
    NO_POOL = "no_pool"
    SHARES_REJECTED = "shares_rejected"
    SHARES_IGNORED = "shares_ignored"
    BACKUP_POOL = "backup_pool"
    LOW_POOL_RATE = "low_pool_rate"
    DEVICE_FAILED = "device_failed"
    DEVICE_UNFIT = "device_unfit"
    DEVICE_IDLE = "device_idle"
    DEVICE_HOT = "device_hot"
    HARDWARE_ERRORS = "hardware_errors"
    FORGOTTEN_PAUSE = "forgotten_pause"
    RELOAD_FAILED = "reload_failed"
    POWER_FALLBACK = "power_fallback"
    BROKER_DOWN = "broker_down"


CLEARED = " It has cleared for now."
"""This ends the message of a problem that has gone, but is still listed in case it returns."""


def count_problems(problems: Sized) -> str:
    return "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
