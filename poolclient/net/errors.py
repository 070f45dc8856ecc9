"""The ways in which an attempt to use a pool or a node can end."""

from poolclient.config.values import Address


class SourceError(Exception):
    """This attempt is over. The text may come from the pool."""


class MisconfiguredError(SourceError):
    """The pool has shown the settings to be wrong, so trying again is unlikely to help."""


class SharesError(SourceError):
    """It gives jobs but does not take shares, which no probe would show."""


class ReconnectError(SourceError):
    """It has asked for a new connection: at `address`, or with None, at its own."""

    def __init__(self, text: str, address: Address | None, wait: float) -> None:
        super().__init__(text)
        self.address, self.wait = address, wait
