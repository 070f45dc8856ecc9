"""Keeps the machine awake, and asks for timers that are exact to a millisecond."""

import ctypes
import sys

from poolclient.system.windows import api

assert sys.platform == "win32"

ES_CONTINUOUS, ES_SYSTEM_REQUIRED = 0x8000_0000, 0x1
PROCESS_POWER_THROTTLING = 4
IGNORE_TIMER_RESOLUTION = 0x4


def keep_awake(is_wanted: bool) -> None:
    """Stop Windows from sleeping for want of a user, or allow it again. The display may go dark.

    The request belongs to the calling thread, and ends with it.
    """
    api.SetThreadExecutionState(ES_CONTINUOUS | ES_SYSTEM_REQUIRED if is_wanted else ES_CONTINUOUS)


def use_fine_timers() -> None:
    """Have this process's waits end to the millisecond, instead of on a tick of 15.6 ms."""
    api.timeBeginPeriod(1)
    # Windows 11 may ignore that request from a process that shows no window, unless this kind of
    # throttling is switched off. Windows 10 does not know the flag, and refuses the call.
    off = api.PowerThrottlingState(Version=1, ControlMask=IGNORE_TIMER_RESOLUTION, StateMask=0)
    process = api.GetCurrentProcess()
    api.SetProcessInformation(process, PROCESS_POWER_THROTTLING, off, ctypes.sizeof(off))
