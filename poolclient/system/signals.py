"""The signals that stop the program, and the one that makes it reload its settings."""

from poolclient.system import native

guard_the_start = native.signals.guard_the_start
release_reload_signal = native.signals.release_reload_signal
on_stop_signal = native.signals.on_stop_signal
on_reload_signal = native.signals.on_reload_signal
