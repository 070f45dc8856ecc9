"""Keeps the machine awake, and asks for timers that are exact to a millisecond."""

from poolclient.system import native

keep_awake = native.power.keep_awake
use_fine_timers = native.power.use_fine_timers
