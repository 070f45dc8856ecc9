"""Prepares the standard streams for our text and colours."""

from poolclient.system import native

prepare_console = native.console.prepare_console
