"""The calls that are particular to Windows."""

from poolclient.system.windows import cards, console, cpu, files, folders, power, processes, signals

__all__ = ["NAME", "cards", "console", "cpu", "files", "folders", "power", "processes", "signals"]

NAME = "Windows"
