"""Sends an audit's shares, and decides what the pool's answers prove.

A refusal proves a check only if nothing else explains it. So each bad share follows a good one that
the pool has just accepted, and is sent again if a new job came before its refusal.
"""

import contextlib
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from poolclient.audit.connection import Connection, Exchange, Submission, Verdict
from poolclient.audit.findings import CutShortError, Finding
from poolclient.audit.share_search import ShareSearch
from poolclient.config.pool import Pool
from poolclient.net.errors import MisconfiguredError, ReconnectError, SourceError
from poolclient.protocols.common.audit.auditor import Auditor
from poolclient.protocols.common.audit.bad_shares import InconclusiveError, Recipe
from poolclient.protocols.registry import protocol_of

GOOD: Recipe[Any] = Recipe()
TRIES = 4
LOGIN_SECONDS = 10
GOOD_ANSWER_SECONDS = 15
"""The first share of an epoch may wait for the pool to make its cache."""
LEAST_PATIENCE, PATIENCE_FACTOR = 1.5, 5
"""A bad share's answer is awaited for this many times a good one's delay, and at least so long."""
NEW_JOB_SECONDS = 0.25
"""A job that follows a login or an answer by this long may have been on its way already."""
NEW_BLOCK_SECONDS = 1
LARGEST_BATCH, BATCH_STEP_SECONDS = 32, 0.02
DUPLICATE = re.compile("duplicate", re.IGNORECASE)

Attempt = Callable[[Connection], Awaitable[Finding | None]]
"""Sends a bad share, and returns None if the answer may have another cause than its flaw."""


class LoginError(CutShortError):
    def __init__(self, cause: str, is_down: bool) -> None:
        super().__init__(f"it lets us log in no more, as after a ban or a crash: {cause}")
        self.cause, self.is_down = cause, is_down


class GoodShareError(CutShortError):
    def __init__(self, exchange: Exchange, cause: str) -> None:
        super().__init__(f"it no longer accepts good shares, as after a ban: {cause}")
        self.exchange, self.cause = exchange, cause


class Submitter:
    """Owns the audit's connections, which end with `stack`."""

    def __init__(
        self,
        pool: Pool,
        auditors: Sequence[type[Auditor[Any]]],
        search: ShareSearch,
        stack: contextlib.AsyncExitStack,
    ) -> None:
        self._pool, self._search, self._stack = pool, search, stack
        self._auditors = [kind(pool) for kind in auditors if kind.suits(pool)]
        """An auditor for each dialect that the pool may speak, from which others are derived."""
        self._main: Connection | None = None
        self._patience = LEAST_PATIENCE
        self._has_logged_in = False
        self._blocks_bring_jobs = True

    async def main_connection(self) -> Connection:
        """Return the connection for most checks, after logging in again if it has ended."""
        if self._main is None or not self._main.is_open:
            self._main = await self.connect()
        return self._main

    async def connect(self, logged_in: Connection | None = None) -> Connection:
        """Open a connection, and wait for its first job. Raises LoginError.

        With a `logged_in` connection, the new one does not log in, and may take the other's job.
        """
        causes = []
        for auditor in [logged_in.auditor] if logged_in else self._auditors:
            connection = await self._log_in(auditor, is_stranger=logged_in is not None)
            if connection.jobs:
                if not logged_in:
                    self._auditors, self._has_logged_in = [connection.auditor], True
                return connection
            # A hint at a wrong URL follows a semicolon, and is of no use once a login has worked.
            cause = connection.cause_of_the_end
            causes.append(cause.partition(";")[0] if self._has_logged_in else cause)
            if isinstance(connection.error, MisconfiguredError):
                break
        raise LoginError("; ".join(dict.fromkeys(causes)), _shows_a_closed_port(connection.error))

    async def open(self, auditor: Auditor[Any]) -> Connection:
        """Connect once with this auditor, and wait for a job or for the connection to end."""
        connection = Connection(self._pool, auditor)
        self._stack.push_async_callback(connection.close)
        await connection.wait_for_a_job(LOGIN_SECONDS)
        return connection

    async def _log_in(self, auditor: Auditor[Any], is_stranger: bool) -> Connection:
        """Return a connection that has a job or has ended. No redirect is followed."""
        for _ in range(TRIES):
            connection = await self.open(auditor.successor(is_stranger))
            if connection.jobs or is_stranger or not isinstance(connection.error, ReconnectError):
                break
            auditor = connection.auditor
        return connection

    async def prepare(self, connection: Connection, recipe: Recipe[Any]) -> Submission | None:
        """Make a share by a recipe for the latest job, or return None if the connection ends."""
        while connection.is_open:
            job = connection.latest_job
            solution = await self._search.find(recipe.work(job), partial(connection.is_mining, job))
            request = solution and recipe.suits(solution) and connection.request_for(job, solution)
            if solution and request:
                return Submission(job, recipe.edit(request, solution), solution)
        return None

    async def send_good_share(self, connection: Connection | None = None) -> Connection:
        """Have a good share accepted, and return its connection. Raises CutShortError.

        By default the share goes to the main connection, which is opened again if need be.
        """
        exchange = None
        for _ in range(TRIES):
            used = connection or await self.main_connection()
            if (submission := await self.prepare(used, GOOD)) is None:
                continue
            exchange = await self._settle(used, used.send(submission), GOOD_ANSWER_SECONDS)
            if exchange.verdict is Verdict.ACCEPTED:
                self._patience = max(LEAST_PATIENCE, PATIENCE_FACTOR * exchange.delay)
                await self._wait_for_the_block(used, submission)
                return used
            if exchange.verdict is not Verdict.HUNG_UP and not exchange.crossed_a_job:
                break
        if exchange is None:
            raise CutShortError(f"it ends each connection early: {used.cause_of_the_end}")
        if exchange.crossed_a_job:
            raise CutShortError("its jobs end faster than it answers shares")
        raise GoodShareError(exchange, _describe(used, exchange, "a good share"))

    async def try_good_share(self, recipe_for: Callable[[Connection], Recipe[Any]]) -> Finding:
        """Send a valid share made by a recipe. The check fails if the pool refuses it."""
        has_hung_up = False

        async def attempt(connection: Connection) -> Finding | None:
            nonlocal has_hung_up
            recipe = recipe_for(connection)
            if (submission := await self.prepare(connection, recipe)) is None:
                return None
            exchange = connection.send(submission)
            await self._settle(connection, exchange, self._patience)
            if exchange.verdict is Verdict.HUNG_UP and not has_hung_up:
                has_hung_up = True  # One hang-up may have had nothing to do with the share.
                return None
            finding = _finding(connection, exchange, recipe.description)
            if finding is None or finding.passed is None:
                return finding
            if exchange.verdict is Verdict.ACCEPTED:
                await self._wait_for_the_block(connection, submission)
                return Finding(True, finding.summary)
            return Finding(False, finding.summary, exchange.evidence_with_hash)

        return await self.until_conclusive(attempt)

    async def try_bad_share(self, recipe: Recipe[Any]) -> Finding:
        async def attempt(connection: Connection) -> Finding | None:
            if (submission := await self.prepare(connection, recipe)) is None:
                return None
            return await self.judge(connection, connection.send(submission), recipe.description)

        return await self.until_conclusive(attempt)

    async def try_duplicate(self, recipe: Recipe[Any], respell: Callable[[Any], Any]) -> Finding:
        """Send a good share and its copy together, so that no new block can come between them."""

        async def attempt(connection: Connection) -> Finding | None:
            if (submission := await self.prepare(connection, recipe)) is None:
                return None
            first = connection.send(submission)
            copy = connection.send(replace(submission, request=respell(submission.request)))
            await self._settle(connection, first, GOOD_ANSWER_SECONDS)
            await self._settle(connection, copy, self._patience)
            if first.verdict is Verdict.REFUSED and copy.verdict is Verdict.ACCEPTED:
                first, copy = copy, first  # A pool that judges shares side by side may take either.
            # A hang-up at the copy can overtake the answer to the first share.
            if first.verdict not in (Verdict.ACCEPTED, Verdict.HUNG_UP):
                return None
            if DUPLICATE.search(copy.reason):
                copy.crossed_a_job = False
            finding = _finding(connection, copy, recipe.description)
            await self._wait_for_the_block(connection, submission)
            if finding and not finding.passed:
                sent = (f"sent {line}" for line in first.sent)
                return replace(finding, evidence=(*sent, *finding.evidence))
            return finding

        return await self.until_conclusive(attempt)

    async def until_conclusive(self, attempt: Attempt) -> Finding:
        """Repeat an attempt until it gives a finding, each time after an accepted good share."""
        for _ in range(TRIES):
            if finding := await attempt(await self.send_good_share()):
                return finding
        raise InconclusiveError(
            f"in each of {TRIES} tries the job or the connection ended before the answer, "
            "so a refusal would prove nothing"
        )

    async def judge(self, connection: Connection, exchange: Exchange, what: str) -> Finding | None:
        """Wait for the answer to a bad share, and return None if a new job may explain it."""
        await self._settle(connection, exchange, self._patience)
        return _finding(connection, exchange, what)

    async def _settle(self, connection: Connection, exchange: Exchange, seconds: float) -> Exchange:
        """Wait for a verdict, and where need be fill the pool's batch with good shares."""

        def is_answered() -> bool:
            return exchange.verdict is not Verdict.NONE

        for _ in range(LARGEST_BATCH if protocol_of(self._pool).answers_in_batches else 0):
            await connection.until(is_answered, BATCH_STEP_SECONDS)
            if is_answered() or (filler := await self.prepare(connection, GOOD)) is None:
                break
            connection.send(filler)
        await connection.until(is_answered, seconds)
        if connection.is_open and not is_answered():
            # A late answer, or a late hang-up, must not be taken for that of another share.
            await connection.close(f"no answer came in {seconds:.2g} s")
        job = exchange.submission.job
        if exchange.is_called_stale and not exchange.crossed_a_job:
            # A pool may know of a new block a moment before it tells its miners.
            await connection.until(lambda: connection.latest_job is not job, NEW_JOB_SECONDS)
            exchange.crossed_a_job = connection.latest_job is not job
        elif connection.latest_job.target != job.target:
            # The refusal itself may have shown the session that the difficulty has risen.
            exchange.crossed_a_job = True
        return exchange

    async def _wait_for_the_block(self, connection: Connection, sent: Submission) -> None:
        """If a share was a block, as all are on regtest, wait for the job that follows it."""
        job = sent.job
        if sent.is_block and self._blocks_bring_jobs:
            await connection.until(lambda: connection.latest_job is not job, NEW_BLOCK_SECONDS)
            self._blocks_bring_jobs = connection.latest_job is not job or not connection.is_open


def _finding(connection: Connection, exchange: Exchange, what: str) -> Finding | None:
    summary = _describe(connection, exchange, what)
    if exchange.verdict is Verdict.ACCEPTED:
        return Finding(False, summary, exchange.evidence)
    if exchange.verdict is Verdict.NONE:
        return Finding(None, summary, exchange.evidence) if exchange.sent else None
    return None if exchange.crossed_a_job else Finding(True, summary)


def _describe(connection: Connection, exchange: Exchange, what: str) -> str:
    match exchange.verdict:
        case Verdict.ACCEPTED:
            return f"it accepted {what}"
        case Verdict.REFUSED:
            return f"it refused {what}: {exchange.reason}"
        case Verdict.HUNG_UP:
            return f"it hung up on {what}"
    return f"it neither accepted nor refused {what}: {connection.cause_of_the_end}"


def _shows_a_closed_port(error: SourceError | None) -> bool:
    cause = error and error.__context__
    # A host with several addresses gives a plain OSError when all of them refuse.
    return isinstance(cause, ConnectionRefusedError) or type(cause) is OSError
