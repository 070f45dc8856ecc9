"""What the ways of asking a node for work have in common."""

from fractions import Fraction
from typing import Protocol

from poolclient.core.algorithm import Algorithm
from poolclient.core.goal import Target
from poolclient.core.job import Fate, Job, Share, Template
from poolclient.sources.source import SourceError


class Dialect(Protocol):
    async def fetch(self) -> Job: ...

    async def long_poll(self) -> bool:
        """Returns when the last work fetched is outdated; or False at once, if it cannot tell."""

    def encode(self, share: Share) -> str:
        """The solved block, as the hex that the node takes."""

    async def deliver(self, share: Share, encoded: str, again: bool) -> tuple[Fate, str]:
        """The node's verdict. Raises SourceError if there is none yet."""


class Node(Dialect, Protocol):
    async def mark(self) -> tuple[object, float]:
        """Anything that changes when the tip does, and how long work stays fresh if it does not."""

    def has_forgotten(self, error: SourceError) -> bool:
        """Whether the work that it gave before this failure is lost."""


def solo_job(algorithm: Algorithm, template: Template, target: Target, height: int | None) -> Job:
    if not target.value:
        raise SourceError("its target is zero, which no hash meets")
    header = template.message(0).data
    return Job(
        id=header[36:40].hex(),
        algorithm=algorithm,
        template=template,
        goal=target,
        difficulty=Fraction(target.difficulty),
        network_goal=target,
        tip=header[4:36],
        height=height,
    )
