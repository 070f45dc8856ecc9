"""The interface between the engine and a source, which is the client for one pool or node."""

from typing import NoReturn, Protocol

from poolclient.model.job import Job, Outcome, Share


class SourceListener(Protocol):
    """Receives a source's jobs and the outcomes of its shares."""

    def job(self, job: Job) -> None: ...

    def outcome(self, outcome: Outcome) -> None: ...

    def hashrate(self) -> float:
        """Return the miner's hashrate, for protocols that report it to the pool."""


class Source(Protocol):
    """A client for one pool or node. Every share that is submitted gets exactly one outcome."""

    async def run(self) -> NoReturn:
        """Connect once, and pass jobs to the listener until a failure raises SourceError."""

    def submit(self, share: Share) -> None:
        """Submit a share, whose outcome goes to the listener. `run` need not be running."""

    def refresh(self) -> None:
        """Ask for more work, because every nonce of the current job has been given to a device."""

    async def close(self) -> None: ...

    @property
    def awaited(self) -> int:
        """The number of submitted shares that have no outcome yet."""
