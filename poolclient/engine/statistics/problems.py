"""Keeps the list of problems steady, although the symptoms behind them come and go.

A symptom becomes a problem only when it has lasted for its kind's delay, and the problem stays
listed for its kind's linger after the symptom has gone. The linger doubles each time that the
problem comes back soon after it ended, so a fault that keeps returning becomes one problem.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from poolclient.events import PoolReport
from poolclient.model.problems import CLEARED, ProblemKind
from poolclient.model.snapshot import Problem, Severity
from poolclient.model.text import printable

RELAPSE_SECONDS, LONGEST_LINGER = 600, 300
LONGEST_MESSAGE = 1200


@dataclass(frozen=True)
class Symptom:
    """Something that is wrong at this instant."""

    kind: ProblemKind
    severity: Severity
    message: str
    pool: int | None = None
    """The pool's number, which unlike its index outlasts a reload."""
    device: int | None = None
    delay: float = 0
    linger: float = 0

    @property
    def key(self) -> Hashable:
        return self.kind, self.pool, self.device


@dataclass
class _Episode:
    """One stretch of time with a symptom, with any gaps that are shorter than the linger."""

    symptom: Symptom
    began: float
    began_in_unix_time: float
    linger: float
    cleared: float | None = None

    def has_lasted(self, now: float) -> bool:
        until = now if self.cleared is None else self.cleared
        return until - self.began >= self.symptom.delay

    def is_listed(self, now: float) -> bool:
        return self.has_lasted(now) and (self.cleared is None or now - self.cleared < self.linger)


class ProblemList:
    def __init__(self, wall_clock: Callable[[], float]) -> None:
        self._wall_clock = wall_clock
        self._episodes: dict[Hashable, _Episode] = {}

    def update(self, symptoms: Iterable[Symptom], now: float) -> None:
        present = {symptom.key: symptom for symptom in symptoms}
        for key, episode in list(self._episodes.items()):
            if key in present:
                continue
            if episode.cleared is None:
                episode.cleared = now
            if not episode.has_lasted(now) or now - episode.cleared >= RELAPSE_SECONDS:
                del self._episodes[key]
        for symptom in present.values():
            self._note(symptom, now)

    def _note(self, symptom: Symptom, now: float) -> None:
        before = self._episodes.get(symptom.key)
        if before and (before.cleared is None or before.is_listed(now)):
            before.symptom, before.cleared = symptom, None
            return
        linger = min(2 * before.linger, LONGEST_LINGER) if before else symptom.linger
        self._episodes[symptom.key] = _Episode(symptom, now, self._wall_clock(), linger)

    def listed(
        self, pools: Sequence[PoolReport], devices: Iterable[int], now: float
    ) -> list[Problem]:
        """List the problems, errors first and then by age, of the pools and devices that remain."""
        places: dict[int | None, int | None] = {None: None}
        places |= {pool.number: place for place, pool in enumerate(pools)}
        numbers = {None, *devices}
        problems = [
            _problem(episode, places[episode.symptom.pool], now)
            for episode in self._episodes.values()
            if episode.is_listed(now)
            and episode.symptom.pool in places
            and episode.symptom.device in numbers
        ]
        return sorted(problems, key=lambda each: (each.severity != Severity.ERROR, -each.seconds))


def _problem(episode: _Episode, place: int | None, now: float) -> Problem:
    symptom, has_cleared = episode.symptom, episode.cleared is not None
    return Problem(
        kind=symptom.kind,
        severity=Severity.WARNING if has_cleared else symptom.severity,
        since=episode.began_in_unix_time,
        seconds=now - episode.began,
        message=printable(symptom.message, LONGEST_MESSAGE) + (CLEARED if has_cleared else ""),
        pool=place,
        device=symptom.device,
    )
