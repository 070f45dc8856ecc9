"""What the ways of asking a node for work have in common."""

import json
from fractions import Fraction
from typing import Protocol

from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Job, Share, ShareStatus, Template
from poolclient.model.target import Target
from poolclient.net.errors import SourceError
from poolclient.protocols.common.solo.proof import Chain

Verdict = tuple[ShareStatus, str]
ACCEPTED: Verdict = ShareStatus.ACCEPTED, ""
LOST_RACE: Verdict = ShareStatus.STALE, "another block came first"


def no_verdict(method: str, answer: object) -> SourceError:
    return SourceError(f"its answer to {method} is no verdict: {json.dumps(answer)}")


class Dialect(Protocol):
    async def fetch(self) -> Job: ...

    async def long_poll(self) -> bool:
        """Returns when the last work fetched is outdated; or False at once, if it cannot tell."""

    def encode(self, share: Share) -> str:
        """The solved block, as the hex that the node takes."""

    async def deliver(self, share: Share, encoded: str, again: bool) -> Verdict:
        """Offer the block, and return the node's verdict. Raises SourceError if it gave none.

        Each dialect has one table of answers. Whatever is not in it means "not yet".
        """


class Node(Dialect, Chain, Protocol):
    async def mark(self) -> tuple[object, float]:
        """Anything that changes when the tip does, and how long work stays fresh if it does not."""

    def has_forgotten(self, error: SourceError) -> bool:
        """Whether the work that it gave before this failure is lost."""


def solo_job(algorithm: Algorithm, template: Template, target: Target, height: int | None) -> Job:
    if not target.value:
        raise SourceError("its target is zero, which no hash meets")
    header = template.header(0).data
    return Job(
        id=header[36:40].hex(),
        algorithm=algorithm,
        template=template,
        target=target,
        difficulty=Fraction(target.difficulty),
        network_target=target,
        previous_hash=header[4:36],
        height=height,
    )
