"""The ways in which an attempt to use a pool or a node can end."""

from poolclient.config.values import Address


class SourceError(Exception):
    """A connection attempt to a pool or node has ended. The text may quote the pool."""


class MisconfiguredError(SourceError):
    """The pool has shown the settings to be wrong, so trying again is unlikely to help."""


class SharesError(SourceError):
    """The pool gives jobs but does not take shares, which a probe connection would not reveal."""


class ReconnectError(SourceError):
    """The pool has asked the miner to reconnect after `wait` seconds.

    `address` is where to connect next, or None for the pool's configured address.
    """

    def __init__(self, text: str, address: Address | None, wait: float) -> None:
        super().__init__(text)
        self.address, self.wait = address, wait
