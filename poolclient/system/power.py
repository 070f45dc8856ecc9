"""Keeps the machine from going to sleep, and its timers from going coarse."""

from poolclient.system import native

keep_awake = native.power.keep_awake
use_fine_timers = native.power.use_fine_timers
