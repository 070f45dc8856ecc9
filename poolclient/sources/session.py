"""The shape of a line protocol that does no I/O: lines and the time go in, events come out."""

from dataclasses import dataclass
from typing import Protocol

from poolclient.core.job import Job, Outcome, Share


@dataclass(frozen=True)
class Send:
    message: dict[str, object]
    shown: dict[str, object] | None = None
    """What a protocol dump shows, if the message holds a secret."""


@dataclass(frozen=True)
class Notice:
    """Something for the operator to read."""

    text: str
    warning: bool = False


Event = Send | Notice | Job | Outcome


class Session(Protocol):
    """`receive` and `tick` raise SourceError when the connection should end."""

    def open(self, now: float) -> list[Event]: ...

    def receive(self, line: bytes, now: float) -> list[Event]: ...

    def submit(self, share: Share, now: float) -> list[Event]: ...

    def tick(self, now: float) -> list[Event]:
        """Called about once a second."""

    def close(self) -> list[Event]: ...

    @property
    def awaited(self) -> int: ...
