"""The one interface behind which every protocol stands."""

from typing import NoReturn, Protocol

from poolclient.model.job import Job, Outcome, Share


class SourceListener(Protocol):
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
