"""The ways in which an attempt to use a pool or a node can end."""

from poolclient.config.values import Address

CONNECTION_BROKEN = (ConnectionResetError, ConnectionAbortedError)
"""A peer that hangs up abruptly causes the first of these, or on Windows either."""


class SourceError(Exception):
    """A connection attempt to a pool or node has ended. The text may quote the pool."""


class MisconfiguredError(SourceError):
    """The pool's answer shows that our settings are wrong, so a retry is unlikely to help."""


class SharesError(SourceError):
    """The pool gives jobs but ignores or rejects shares, which logging in alone cannot reveal."""


class ReconnectError(SourceError):
    """The pool has asked the miner to reconnect after `wait` seconds.

    `address` is where to connect next, or None for the pool's configured address.
    """

    def __init__(self, text: str, address: Address | None, wait: float) -> None:
        super().__init__(text)
        self.address, self.wait = address, wait
