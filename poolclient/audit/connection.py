"""One connection to the pool under audit, which keeps the evidence for each share."""

import asyncio
import contextlib
import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Outcome, Share, ShareStatus
from poolclient.net.errors import ReconnectError, SourceError
from poolclient.protocols.common.audit.auditor import Auditor
from poolclient.protocols.common.session import Event, Notice, Received, Send
from poolclient.protocols.common.stream import StreamSource
from poolclient.tasks import end_all

REMEMBERED_JOBS = 32
LINES_OF_EVIDENCE = 3
LONGEST_LINE = 500


class Verdict(Enum):
    NONE = auto()
    ACCEPTED = auto()
    REFUSED = auto()
    HUNG_UP = auto()


@dataclass(frozen=True)
class Submission:
    """A request that is ready to be sent, with the pool's job that it was made for."""

    job: Job
    request: Any
    solution: Share

    @property
    def is_block(self) -> bool:
        target = self.job.network_target
        return target is not None and target.met_by(self.solution.digest)


@dataclass
class Exchange:
    """A share that was sent, and what came of it. The pool's words in it are safe to show."""

    submission: Submission
    sent: list[str] = field(default_factory=list)
    received: deque[str] = field(default_factory=lambda: deque(maxlen=LINES_OF_EVIDENCE))
    verdict: Verdict = Verdict.NONE
    reason: str = ""
    is_called_stale: bool = False
    delay: float = 0
    crossed_a_job: bool = False
    """Whether a newer job came before the verdict, which may then be about the job's end."""

    @property
    def evidence(self) -> tuple[str, ...]:
        sent = (f"sent {line}" for line in self.sent)
        return *sent, *(f"received {line}" for line in self.received)

    @property
    def evidence_with_hash(self) -> tuple[str, ...]:
        """The evidence, with the figures which show that a refused share met its target."""
        proof = "{header} hashes to {hash}, and the target is {target}"
        return *self.evidence, proof.format_map(self.submission.solution.evidence)


class Connection(StreamSource):
    """Runs an auditor's session over one connection, and is its own listener."""

    def __init__(self, pool: Pool, auditor: Auditor[Any]) -> None:
        super().__init__(pool, auditor.session, self)
        self.auditor = auditor
        self.jobs = deque[Job](maxlen=REMEMBERED_JOBS)
        self.blocks = 0
        """How many new blocks the pool has announced."""
        self.last_block_at = -math.inf
        self.error: SourceError | None = None
        """Why the connection has ended, or None while it lasts."""
        self.was_closed_by_the_pool = self._has_lost_a_share = False
        self._unanswered: dict[int, Exchange] = {}
        """The exchanges that await a verdict, by the identity of the share that the session has."""
        self._changed = asyncio.Event()
        self._running = asyncio.create_task(self._run_once())

    @property
    def latest_job(self) -> Job:
        return self.jobs[-1]

    @property
    def is_open(self) -> bool:
        return self.error is None

    @property
    def cause_of_the_end(self) -> str:
        return self._pool.quote(str(self.error))

    def is_mining(self, job: Job) -> bool:
        return self.is_open and self.latest_job is job

    async def close(self, cause: str = "the audit closed the connection") -> None:
        self.error = self.error or SourceError(cause)
        await end_all([self._running])

    async def wait_for_a_job(self, seconds: float) -> None:
        """Wait for the first job, and close the connection if none comes."""
        await self.until(lambda: self.jobs, seconds)
        if not self.jobs:
            await self.close(f"it gave no job in {seconds:g} s")

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        """Wait until the condition holds, the connection ends, or the time is up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.is_open and not condition():
                    self._changed.clear()
                    await self._changed.wait()

    def request_for(self, job: Job, solution: Share) -> Any:
        """Return the request that would submit a solution as a share of `job`, or None if too late.

        The solution may be one of other work, which the session would refuse to send.
        """
        nonce = solution.nonce if solution.nonce in job.nonces else job.nonces.start
        perfect = replace(solution, job=job, nonce=nonce, digest=bytes(len(solution.digest)))
        return self.auditor.request_for(perfect, solution.digest)

    def send(self, submission: Submission) -> Exchange:
        exchange = Exchange(submission)
        if self.is_open:
            share = replace(submission.solution, job=submission.job)
            if not share.job.target.met_by(share.digest):
                # The session must not take this share's refusal for a raise of the difficulty.
                share = replace(share, digest=bytes(len(share.digest)))
            self._unanswered[id(share)] = exchange
            events = self.auditor.submit(submission.request, share, time.monotonic())
            exchange.sent = [self._quote(each.shown) for each in events if isinstance(each, Send)]
            super()._dispatch(events)
        return exchange

    def job(self, job: Job) -> None:
        if self.jobs and self.auditor.is_new_block(self.latest_job, job):
            self.blocks, self.last_block_at = self.blocks + 1, time.monotonic()
        self.jobs.append(job)
        self._changed.set()

    def outcome(self, outcome: Outcome) -> None:
        exchange = self._unanswered.pop(id(outcome.share), None)
        if exchange is None:
            return
        exchange.crossed_a_job = self.latest_job is not exchange.submission.job
        exchange.reason, exchange.delay = self._pool.quote(outcome.reason), outcome.delay or 0
        exchange.is_called_stale = outcome.status is ShareStatus.STALE
        if outcome.status is ShareStatus.ACCEPTED:
            # Once a batch has left a share out, it is unknown which of them it accepted.
            exchange.verdict = Verdict.NONE if self._has_lost_a_share else Verdict.ACCEPTED
        elif outcome.status in (ShareStatus.REJECTED, ShareStatus.STALE):
            exchange.verdict = Verdict.REFUSED
        elif self.was_closed_by_the_pool:
            exchange.verdict = Verdict.HUNG_UP
        else:
            self._has_lost_a_share = True
        self._changed.set()

    def hashrate(self) -> float:
        return 0

    async def _run_once(self) -> None:
        try:
            await self.run()
        except SourceError as error:
            self.error = self.error or error
        except Exception as error:
            self.error = SourceError(f"a fault in poolclient, worth reporting: {error!r}")
        self._changed.set()

    async def _read(self, reader: asyncio.StreamReader) -> bytes:
        try:
            return await super()._read(reader)
        except (SourceError, OSError):
            self.was_closed_by_the_pool = True
            raise

    def _dispatch(self, events: Iterable[Event]) -> None:
        try:
            for event in self.auditor.pass_on(events, time.monotonic()):
                if isinstance(event, Received):
                    for exchange in self._unanswered.values():
                        exchange.received.append(self._quote(event.shown))
                # Each of the many connections would repeat the same notices.
                if not isinstance(event, Notice) or event.warning:
                    super()._dispatch([event])
        except ReconnectError:
            self.was_closed_by_the_pool = True
            raise

    def _quote(self, line: str) -> str:
        return self._pool.quote(line, LONGEST_LINE)
