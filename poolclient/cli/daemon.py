"""Finds the running daemon that a command such as `status` talks to."""

from dataclasses import replace

from poolclient.config.values import Address
from poolclient.model.errors import FatalError, UsageError
from poolclient.settings.schema import HttpSettings

LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}
"""A daemon that listens on every interface is reached at loopback. Windows allows nothing else."""


class NoDaemonError(FatalError):
    def __init__(self, address: Address) -> None:
        super().__init__(f"no daemon answers at {address}; --http names another address")


class NotPoolclientError(FatalError):
    def __init__(self, address: Address) -> None:
        super().__init__(f"what answers at {address} is not poolclient")


def daemon_address(http: HttpSettings) -> Address:
    if http.listen is None:
        raise UsageError("the daemon is reached over HTTP, which these settings turn off")
    return replace(http.listen, host=LOOPBACK_OF.get(http.listen.host, http.listen.host))
