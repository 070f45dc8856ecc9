"""Keeps the machine from going to sleep, and its timers from going coarse."""


def keep_awake(is_wanted: bool) -> None:
    """Do nothing, because Linux sleeps only when its operator or a desktop tells it to."""


def use_fine_timers() -> None:
    """Do nothing, because Linux ends a wait within a fraction of a millisecond of its timeout."""
