"""The calls that are particular to Windows."""

from poolclient.system.windows import console, cpu, files, folders, power, processes, signals

__all__ = ["NAME", "console", "cpu", "files", "folders", "power", "processes", "signals"]

NAME = "Windows"
