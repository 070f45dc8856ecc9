"""The results of an audit, and the errors that end it early."""

from dataclasses import dataclass

from poolclient.protocols.common.audit.bad_shares import InconclusiveError


@dataclass(frozen=True)
class Finding:
    passed: bool | None
    """Whether the pool passed the check, or None if the check could not be tried."""
    summary: str
    evidence: tuple[str, ...] = ()
    """Lines that back the summary, such as what was sent and what was answered."""

    @property
    def detail(self) -> str:
        return "; ".join([self.summary, *self.evidence])


class CutShortError(InconclusiveError):
    """No further share would prove anything, for example because the pool has banned us."""


class OutOfTimeError(CutShortError):
    """The time limit does not allow for the remaining checks."""
