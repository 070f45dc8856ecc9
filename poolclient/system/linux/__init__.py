"""The calls that are particular to Linux."""

from poolclient.system.linux import console, cpu, files, folders, power, processes, signals

__all__ = ["NAME", "console", "cpu", "files", "folders", "power", "processes", "signals"]

NAME = "Linux"
