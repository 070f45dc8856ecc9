"""A mining pool client daemon, and its Python interface, which docs/python.md describes.

The names in `__all__` are public, as are those of `poolclient.testing`. Every other module is
internal.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "Event",
    "FatalError",
    "Job",
    "Miner",
    "Missed",
    "PoolFailed",
    "Result",
    "Share",
    "UsageError",
    "__version__",
    "digest",
    "mine",
    "testing",
]

if TYPE_CHECKING:
    from poolclient import testing
    from poolclient.api.blocking import mine
    from poolclient.api.hashing import digest
    from poolclient.api.miner import Miner
    from poolclient.api.values import Event, Job, Missed, PoolFailed, Result, Share
    from poolclient.model.errors import FatalError, UsageError
else:
    # Each name is imported when it is first used. Every device process imports this module, and so
    # does the command line before it can handle a signal.
    _MODULES = {
        "mine": "api.blocking",
        "digest": "api.hashing",
        "Miner": "api.miner",
        **dict.fromkeys(("Event", "Job", "Missed", "PoolFailed", "Result", "Share"), "api.values"),
        **dict.fromkeys(("FatalError", "UsageError"), "model.errors"),
    }

    def __getattr__(name):
        if name == "testing":
            return importlib.import_module("poolclient.testing")
        if name not in _MODULES:
            raise AttributeError(f"module 'poolclient' has no attribute '{name}'")
        return getattr(importlib.import_module(f"poolclient.{_MODULES[name]}"), name)

    def __dir__():
        return __all__
