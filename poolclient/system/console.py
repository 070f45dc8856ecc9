"""Prepares the standard streams for our text and colours, and reads keys from the terminal."""

from poolclient.system import native

prepare_console = native.console.prepare_console
screen_size = native.console.screen_size
Keyboard = native.console.Keyboard
