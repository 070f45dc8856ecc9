"""The interface that the solo-mining RPC dialects share, such as getwork and getblocktemplate."""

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
    """Make the error for an answer that neither accepts nor rejects a block."""
    return SourceError(f"its answer to {method} is no verdict: {json.dumps(answer)}")


class Dialect(Protocol):
    async def fetch(self) -> Job: ...

    async def long_poll(self) -> bool:
        """Wait until the last work fetched is outdated, and return True.

        Return False at once if long polling is not available.
        """

    def encode(self, share: Share) -> str:
        """Return the solved block as the hex text that the node takes."""

    async def deliver(self, share: Share, encoded: str, again: bool) -> Verdict:
        """Submit the block, and return the node's verdict. Raises SourceError if it gave none.

        `again` is true on a retry. Each dialect knows a fixed set of answers as verdicts. Any other
        answer is no verdict, so the caller submits the block again.
        """


class Node(Dialect, Chain, Protocol):
    async def poll_tip(self) -> tuple[object, float]:
        """Return a value that changes with the tip, and how many seconds work stays fresh."""

    def has_forgotten(self, error: SourceError) -> bool:
        """Tell whether this error shows that the node has lost the work that it gave earlier."""


def solo_job(algorithm: Algorithm, template: Template, target: Target, height: int | None) -> Job:
    """Make a job from Bitcoin-style headers, in which every share is a block."""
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
