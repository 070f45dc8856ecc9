"""The calls that are particular to Linux."""

from poolclient.system.linux import cards, console, cpu, files, folders, power, processes, signals

__all__ = ["NAME", "cards", "console", "cpu", "files", "folders", "power", "processes", "signals"]

NAME = "Linux"
