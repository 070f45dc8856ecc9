"""The one interface behind which every protocol stands."""

from typing import NoReturn, Protocol

from poolclient.config.values import Address
from poolclient.core.job import Job, Outcome, Share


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


class Listener(Protocol):
    def job(self, job: Job) -> None: ...

    def outcome(self, outcome: Outcome) -> None: ...

    def hashrate(self) -> float:
        """For pools that want to be told."""


class Source(Protocol):
    """One pool or node. Every share that it is given gets exactly one outcome."""

    async def run(self) -> NoReturn:
        """One attempt: passes on jobs until it raises SourceError."""

    def submit(self, share: Share) -> None:
        """May be called between attempts too."""

    def refresh(self) -> None:
        """Every nonce of the present job has been handed out."""

    async def close(self) -> None: ...

    @property
    def awaited(self) -> int:
        """How many shares are still without an outcome."""
