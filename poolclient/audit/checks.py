"""The checks of an audit, and the order in which they run."""

import asyncio
import contextlib
import importlib
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, cast

from poolclient.audit.connection import Connection, Submission, Verdict
from poolclient.audit.findings import CutShortError, Finding, OutOfTimeError
from poolclient.audit.handshake import check_before_login, check_before_subscribe
from poolclient.audit.payouts import check_coinbase
from poolclient.audit.share_search import ShareSearch
from poolclient.audit.submitter import (
    GOOD,
    NEW_JOB_SECONDS,
    GoodShareError,
    LoginError,
    Submitter,
)
from poolclient.config.pool import Pool
from poolclient.engine.link import first_job
from poolclient.model.errors import FatalError
from poolclient.model.job import Job
from poolclient.model.target import EASIEST, Target
from poolclient.protocols.common.audit.auditor import ProtocolAudit
from poolclient.protocols.common.audit.bad_shares import (
    TOO_EASY,
    Flaw,
    InconclusiveError,
    Recipe,
    with_lettered_nonces,
)
from poolclient.protocols.registry import protocol_of
from poolclient.settings.schema import Settings

log = logging.getLogger(__name__)

CHECKS = (
    *("login", "coinbase", "different-work", "good-shares", "rolled-version"),
    *("duplicate", "duplicate-in-upper-case", "above-target"),
    *(flaw.value for flaw in Flaw),
    *("before-subscribe", "before-login", "stale", "still-running"),
)
GOOD_SHARES = 3
NEAREST_MISS, FARTHEST_MISS = 1.5, 3
"""A share above the target misses it by a factor in this range, which no rounding explains."""
GRACE_SECONDS = 6
"""A stale share waits this long after the new block. Blitzpool allows 5 s for slow networks."""
CLOSING_SECONDS = GRACE_SECONDS + 3
"""The wait for a new block ends this long before the time limit."""
NO_ROOM = "the shares that it takes cannot have this flaw"


@dataclass(frozen=True)
class Report:
    findings: dict[str, Finding]
    """The finding of each check, in the order of CHECKS."""
    incomplete: str | None = None
    """Why the audit ran out of time, or could not even begin on bad shares, if that was so."""

    @classmethod
    def of_stopped_audit(cls, finished: Mapping[str, Finding]) -> Self:
        untried = Finding(None, "the audit was stopped")
        return cls({check: finished.get(check, untried) for check in CHECKS})


async def audit(
    pool: Pool, settings: Settings, seconds: float, finished: dict[str, Finding] | None = None
) -> Report:
    """Audit a pool within a time limit. `settings` choose the device, if one is needed.

    Each finding is put into `finished` at once, so that a caller who cancels the audit keeps it.
    """
    folder = type(protocol_of(pool)).__module__.rpartition(".")[0]
    support: ProtocolAudit = importlib.import_module(f"{folder}.audit").AUDIT
    if not support.auditors:
        return await _audit_without_answers(pool, support, seconds)
    async with contextlib.AsyncExitStack() as stack:
        search = ShareSearch(settings, seconds, stack)
        submitter = Submitter(pool, support.auditors, search, stack)
        findings = {} if finished is None else finished
        return await _Audit(pool, submitter, search).run(findings)


async def _audit_without_answers(pool: Pool, support: ProtocolAudit, seconds: float) -> Report:
    """Check the work of a pool that answers no share, and gives every miner the same job."""
    findings = dict.fromkeys(CHECKS, Finding(None, "this protocol has no answers to shares"))
    findings["different-work"] = Finding(None, "in this protocol, miners choose their own nonces")
    try:
        job = await asyncio.wait_for(first_job(pool), seconds)
    except (FatalError, TimeoutError) as error:
        findings["login"] = Finding(False, str(error) or f"no job in {seconds:g} s")
        findings["coinbase"] = Finding(None, "it gave no job")
    else:
        findings["login"] = _gave(job)
        if support.payee:
            findings["coinbase"] = Finding(True, f"its blocks pay {support.payee(job)}")
    return Report(findings)


def _gave(job: Job) -> Finding:
    difficulty = float(job.difficulty)
    return Finding(True, f"it gave a job for {job.algorithm.label} at difficulty {difficulty:.6g}")


class _Audit:
    def __init__(self, pool: Pool, submitter: Submitter, search: ShareSearch) -> None:
        self._pool, self._submitter, self._search = pool, submitter, search
        self._obstacle: CutShortError | None = None
        """Why no further share would prove anything, once that is so."""
        self._first: Connection | None = None
        self._second: Connection | None = None
        self._held: tuple[Submission, int] | None = None
        """A share of the second connection that is to go stale, and its count of blocks then."""

    async def run(self, findings: dict[str, Finding]) -> Report:
        checks: dict[str, Callable[[], Awaitable[Finding]]] = {
            "login": self._login,
            "coinbase": self._coinbase,
            "different-work": self._different_work,
            "good-shares": self._good_shares,
            "rolled-version": self._rolled_version,
            "duplicate": self._duplicate,
            "duplicate-in-upper-case": self._duplicate_in_upper_case,
            "above-target": self._above_target,
            **{flaw.value: partial(self._flaw, flaw) for flaw in Flaw},
            "before-subscribe": partial(check_before_subscribe, self._submitter),
            "before-login": partial(check_before_login, self._submitter),
            "stale": self._stale,
            "still-running": self._still_running,
        }
        for name in CHECKS:
            findings[name] = await self._try(checks[name])
        good_shares = findings["good-shares"]
        if isinstance(self._obstacle, OutOfTimeError):
            return Report(findings, str(self._obstacle))
        return Report(findings, good_shares.summary if good_shares.passed is None else None)

    async def _try(self, check: Callable[[], Awaitable[Finding]]) -> Finding:
        # A pool that no longer takes shares may have crashed, which the last check is there to see.
        is_last = check == self._still_running and self._first is not None
        if self._obstacle and not is_last:
            return Finding(None, str(self._obstacle))
        try:
            async with asyncio.timeout(self._search.deadline - time.monotonic()):
                return await check()
        except TimeoutError:
            self._obstacle = self._obstacle or OutOfTimeError(self._search.explain_lateness())
            return Finding(None, str(self._obstacle))
        except CutShortError as error:
            self._obstacle = error
            return Finding(None, str(error))
        except InconclusiveError as error:
            return Finding(None, str(error))

    async def _login(self) -> Finding:
        try:
            connection = self._first = await self._submitter.main_connection()
        except LoginError as error:
            self._obstacle = CutShortError("the login failed")
            return Finding(False, error.cause)
        await asyncio.sleep(NEW_JOB_SECONDS)  # The first difficulty may follow the first job.
        return _gave(connection.latest_job)

    async def _coinbase(self) -> Finding:
        connection = await self._submitter.main_connection()
        if (coinbase := connection.auditor.coinbase(connection.latest_job)) is None:
            return Finding(None, "its jobs do not show a coinbase")
        return check_coinbase(coinbase, self._pool.user)

    async def _different_work(self) -> Finding:
        first = await self._submitter.main_connection()
        if not (auditor := first.auditor).separates_miners:
            return Finding(None, "in this dialect, miners choose their own nonces")
        try:
            second = self._second = await self._submitter.connect()
        except LoginError as error:
            return Finding(None, f"a second connection failed: {error.cause}")
        await asyncio.sleep(NEW_JOB_SECONDS)  # The second one's job may be newer than the first's.
        for ours, theirs in ((a, b) for a in first.jobs for b in second.jobs):
            nonces = auditor.nonces_of(ours), auditor.nonces_of(theirs)
            start, stop = max(each.start for each in nonces), min(each.stop for each in nonces)
            if start < stop and auditor.work_of(ours) == auditor.work_of(theirs):
                header = ours.template.header(0).data.hex()
                evidence = f"both hash {header} with the nonces from {start:#x} to {stop - 1:#x}"
                return Finding(False, "it gave two connections the same work", (evidence,))
        return Finding(True, "it gave two connections different work")

    async def _good_shares(self) -> Finding:
        try:
            for _ in range(GOOD_SHARES):
                await self._submitter.send_good_share()
        except GoodShareError as error:
            self._obstacle = CutShortError("it accepts no good share, so a refusal proves nothing")
            advice = protocol_of(self._pool).advice_in_flags(self._pool)
            return Finding(False, error.cause, (*error.exchange.evidence_with_hash, advice))
        # A share is held from now on, so that a block during the other checks makes it stale.
        with contextlib.suppress(LoginError):
            await self._hold_a_share()
        return Finding(True, f"it accepted {GOOD_SHARES} good shares")

    async def _rolled_version(self) -> Finding:
        def recipe_for(connection: Connection) -> Recipe[Any]:
            return connection.auditor.rolled_version(connection.latest_job)

        # Where nothing may be rolled, this ends the check before any share is spent on it.
        recipe_for(await self._submitter.main_connection())
        return await self._submitter.try_good_share(recipe_for)

    async def _duplicate(self) -> Finding:
        return await self._submitter.try_duplicate(Recipe("a duplicate"), lambda request: request)

    async def _duplicate_in_upper_case(self) -> Finding:
        auditor = (await self._submitter.main_connection()).auditor
        if not auditor.has_hex:
            return Finding(None, NO_ROOM)
        recipe: Recipe[Any] = Recipe("a duplicate with its hex in upper case", with_lettered_nonces)
        return await self._submitter.try_duplicate(recipe, auditor.in_upper_case)

    async def _above_target(self) -> Finding:
        async def attempt(connection: Connection) -> Finding | None:
            recipe = _near_miss(connection.jobs)
            if (submission := await self._submitter.prepare(connection, recipe)) is None:
                return None
            digest = submission.solution.digest
            if not _near_miss(connection.jobs).suits(submission.solution):
                return None  # The difficulty has fallen meanwhile.
            exchange = connection.send(submission)
            finding = await self._submitter.judge(connection, exchange, recipe.description)
            if finding and finding.passed is False:
                proof = "its hash is {}, and the target is {}"
                proof = proof.format(*submission.job.target.beside(digest))
                return replace(finding, evidence=(*finding.evidence, proof))
            return finding

        return await self._submitter.until_conclusive(attempt)

    async def _flaw(self, flaw: Flaw) -> Finding:
        connection = await self._submitter.main_connection()
        if not (recipes := connection.auditor.recipes(flaw, connection.latest_job)):
            return Finding(None, NO_ROOM)
        findings = []
        try:
            for recipe in recipes:
                findings.append(await self._submitter.try_bad_share(recipe))
                if findings[-1].passed is False:
                    return findings[-1]
        except CutShortError as error:
            self._obstacle = error
            findings.append(Finding(None, str(error)))
        return _combine(findings)

    async def _hold_a_share(self) -> tuple[Connection, Submission, int]:
        """Return the second connection, its held share, and its count of blocks at that time."""
        if self._second is None or not self._second.is_open:
            self._second, self._held = await self._submitter.connect(), None
        if self._held is None:
            if (submission := await self._submitter.prepare(self._second, GOOD)) is None:
                raise LoginError(self._second.cause_of_the_end, is_down=False)
            self._held = submission, self._second.blocks
        return self._second, *self._held

    async def _stale(self) -> Finding:
        connection, held, blocks = await self._hold_a_share()
        if connection.blocks == blocks:
            seconds = max(self._search.deadline - time.monotonic() - CLOSING_SECONDS, 0)
            log.info("waiting up to %.0f s for a new block, to send a stale share", seconds)
            await connection.until(lambda: connection.blocks > blocks, seconds)
        if connection.is_open and connection.blocks == blocks:
            return Finding(None, "no new block came in time")
        await asyncio.sleep(connection.last_block_at + GRACE_SECONDS - time.monotonic())
        if not connection.is_open:
            return Finding(None, f"the waiting connection ended: {connection.cause_of_the_end}")
        await self._submitter.send_good_share(connection)
        # The share is marked as one of the present job, since its own job is meant to have ended.
        exchange = connection.send(replace(held, job=connection.latest_job))
        finding = await self._submitter.judge(connection, exchange, "a share for an earlier block")
        if exchange.verdict is Verdict.ACCEPTED and held.is_block:
            return Finding(None, "it accepted a stale share that is a block, which might still win")
        return finding or Finding(None, "another job came before the answer")

    async def _still_running(self) -> Finding:
        try:
            await self._submitter.connect()
        except LoginError as error:
            if error.is_down:
                return Finding(False, f"it has stopped listening during the audit: {error.cause}")
            return Finding(None, f"it turns us away, as after a ban: {error.cause}")
        return Finding(True, "it still gives work to a new connection")


def _near_miss(jobs: Sequence[Job]) -> Recipe[Any]:
    """Make a share that just misses every target that a pool could hold it to.

    Pools may still honour an earlier difficulty, and they accept any share that is a block.
    """
    targets = [target for job in jobs for target in (job.target, job.network_target) if target]
    easiest = max((cast(Target, each) for each in targets), key=lambda each: each.value)
    too_good = replace(easiest, value=int(easiest.value * NEAREST_MISS))
    if too_good.value > EASIEST * 0.9:
        raise InconclusiveError(TOO_EASY)
    searched = replace(easiest, value=min(easiest.value * FARTHEST_MISS, EASIEST))
    return Recipe(
        "a share above the target",
        lambda job: replace(job, target=searched),
        suits=lambda share: not too_good.met_by(share.digest),
    )


def _combine(findings: list[Finding]) -> Finding:
    """Make one finding from those of a flaw's several shares, none of which was accepted."""
    if doubt := next((each for each in findings if each.passed is None), None):
        return doubt
    first, others = findings[0], len(findings) - 1
    return replace(first, summary=f"{first.summary} (and {others} more)") if others else first
