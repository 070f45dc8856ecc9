"""The one interface behind which every protocol stands."""

from typing import NoReturn, Protocol

from poolclient.core.job import Job, Outcome, Share


class SourceError(Exception):
    """This connection is of no more use. The text may come from the pool."""


class Listener(Protocol):
    def job(self, job: Job) -> None: ...

    def outcome(self, outcome: Outcome) -> None: ...


class Source(Protocol):
    """One attempt to mine at one pool. The next attempt is a new object, so nothing lingers."""

    async def run(self) -> NoReturn:
        """Passes on jobs until it raises SourceError. By its end every share has an outcome."""

    def submit(self, share: Share) -> None: ...

    @property
    def awaited(self) -> int:
        """How many shares have been sent and not yet answered."""
