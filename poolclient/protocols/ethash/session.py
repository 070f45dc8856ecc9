"""What the sessions of Ethash's three dialects share, as a state machine with no I/O.

What pools do, and what is done about it:

- Some answer with id 1 or 999 whatever was sent. So a handshake has one request open at a time, and
  takes any answer as the answer to it.
- A stale share and a wrong one may both get a bare false. It counts as stale if a clean job has
  come since the share's job.
- The answer to a hashrate report is ignored. If a pool hangs up straight after an optional request
  twice running, that request is left out.
"""

import itertools
import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import ClassVar, Self

from poolclient.config.pool import EthashDialect, Pool
from poolclient.model.job import Job, Outcome, ShareStatus
from poolclient.model.target import Target
from poolclient.net.errors import SourceError
from poolclient.protocols.common.answers import NO_REASON_GIVEN, read_rejection
from poolclient.protocols.common.header_hash import HeaderHash, random_nonces
from poolclient.protocols.common.json_lines import Json, JsonLineSession, send_json
from poolclient.protocols.common.pool_kinds import PoolKind
from poolclient.protocols.common.session import Event, Notice, Phase
from poolclient.protocols.ethash.jobs import JobBook
from poolclient.protocols.ethash.work import algorithm_for, dialect_for

HASHRATE_REPORT, FIRST_SHARE = 9, 40
"""These are ethminer's request ids, which some pools use in their answers whatever was sent."""
TRY_SECONDS = 6
"""A dialect that the operator has not named is given up if the pool is silent for this long."""
FIRST_REPORT_SECONDS, REPORT_SECONDS = 10, 60
HANG_UP_SECONDS, MOST_HANG_UPS = 3, 2


@dataclass(frozen=True)
class Client:
    """What stays the same over all the connections to one pool."""

    hashrate: Callable[[], float]
    nonces: range = field(default_factory=random_nonces)
    """The nonces to search when the pool gives no prefix."""
    id: str = field(default_factory=lambda: "0x" + secrets.token_hex(32))
    """The pool tells the hashrate reports of different rigs apart by this."""
    hang_ups: Counter[str] = field(default_factory=Counter)
    """How many times running the pool has hung up straight after each optional method."""


def request(number: int, method: str, *params: object) -> Json:
    return {"id": number, "method": method, "params": list(params)}


def is_refusal(answer: Json) -> bool:
    return answer.get("error") is not None or answer.get("result") is False


def split_login(pool: Pool) -> tuple[str, Json]:
    """Split WALLET.WORKER into the wallet, and the member that names the worker in a request."""
    wallet, _, worker = pool.user.partition(".")
    if "@" in wallet:  # The dot is part of an email address.
        wallet, worker = pool.user, ""
    worker = worker or pool.rig_id
    return wallet, {"worker": worker} if worker else {}


class EthashSession(JsonLineSession):
    kind = PoolKind.ETHASH
    dialect: ClassVar[EthashDialect]
    title: ClassVar[str]
    """The dialect's name in messages."""

    def __init__(self, pool: Pool, client: Client) -> None:
        super().__init__(pool)
        self._client, self._jobs = client, JobBook()
        self._numbers = itertools.count(FIRST_SHARE)
        self._next_report = 0.0
        self._recent_optional: dict[str, float] = {}
        """The optional methods that were sent in the last few seconds, each with its time."""
        self.is_recognised = False
        """Whether the pool has shown that it speaks this dialect."""
        self.is_open = False
        """Whether the connection was made, so that its failure may be due to the dialect."""

    def successor(self) -> Self:
        self._client.hang_ups.update(self._recent_optional.keys())
        return type(self)(self._pool, self._client)

    def open(self, now: float) -> list[Event]:
        self.is_open, self._next_report = True, now + FIRST_REPORT_SECONDS
        return super().open(now)

    def tick(self, now: float) -> list[Event]:
        is_a_guess = self._pool.dialect is EthashDialect.AUTO and not self.is_recognised
        if is_a_guess and self._is_kept_waiting and now - self._opened >= TRY_SECONDS:
            raise SourceError(f"no answer to the login within {TRY_SECONDS} s")
        events = super().tick(now)
        for method, sent in list(self._recent_optional.items()):
            if now - sent >= HANG_UP_SECONDS:
                del self._recent_optional[method], self._client.hang_ups[method]
        return events + self._report_hashrate_if_due(now)

    @property
    def _is_kept_waiting(self) -> bool:
        """Whether the handshake still lacks an answer that any pool of this dialect gives soon."""
        return self._phase is Phase.LOGGING_IN

    def _report_hashrate_if_due(self, now: float) -> list[Event]:
        is_due = self._phase is Phase.MINING and now >= self._next_report
        if not (is_due and self._pool.report_hashrate):
            return []
        if (rate := round(self._client.hashrate())) == 0:
            self._next_report = now + FIRST_REPORT_SECONDS
            return []
        self._next_report = now + REPORT_SECONDS
        report = request(HASHRATE_REPORT, "eth_submitHashrate", f"0x{rate:032x}", self._client.id)
        return self._optional(report | split_login(self._pool)[1], now)

    def _optional(self, message: Json, now: float) -> list[Event]:
        """Return an optional request to send, unless the pool hangs up on its method."""
        method, hang_ups = message["method"], self._client.hang_ups
        if hang_ups[method] < MOST_HANG_UPS:
            self._recent_optional[method] = now
            return [send_json(message)]
        if hang_ups[method] > MOST_HANG_UPS:
            return []
        hang_ups[method] += 1  # The count passes the limit, so that the warning is given once.
        return [Notice(f"it hangs up on {method}, so that is no longer sent", warning=True)]

    def _add_job(
        self,
        job_id: str | int,
        header: bytes,
        seed: bytes,
        target: Target,
        *,
        nonces: range,
        clean: bool,
        difficulty: Fraction | None = None,
        height: int | None = None,
    ) -> None:
        """Make a job the latest. Raises SourceError if its seed or its height cannot be mined."""
        self.is_recognised = True
        job = Job(
            id=str(job_id),
            algorithm=algorithm_for(self._pool.algorithm, seed, height),
            template=HeaderHash(header),
            target=target,
            difficulty=difficulty or Fraction(target.difficulty),
            clean=clean,
            nonces=nonces,
            height=height,
        )
        self._jobs.add(job, job_id)

    def _next_job(self) -> Job | None:
        return self._jobs.take_new_job()

    def _refuses_jobs_of(self, other: PoolKind) -> bool:
        return other is not PoolKind.ETHASH

    def _hint_at(self, other: PoolKind) -> str | None:
        """Give no hint while dialects are being tried, since the next one may suit the pool."""
        if self._pool.dialect is EthashDialect.AUTO:
            return None
        has_one_dialect = dialect_for(self._pool.algorithm, EthashDialect.AUTO) is self.dialect
        return other.hint if has_one_dialect else f"{other.hint}, and name no dialect"

    def _login_refused(self, answer: Json) -> SourceError:
        reason = read_rejection(answer)[1]
        return SourceError(f"it refused the login of {self._pool.user}: {reason}")

    def _verdict(self, answer: Json) -> tuple[ShareStatus, str]:
        accepted = answer.get("result") is True and answer.get("error") is None
        return (ShareStatus.ACCEPTED, "") if accepted else read_rejection(answer)

    def _record_verdict(self, number: str, status: ShareStatus, reason: str, now: float) -> Outcome:
        share, _ = self._awaited[number]
        if reason == NO_REASON_GIVEN and self._jobs.is_stale(share):
            status, reason = ShareStatus.STALE, f"{NO_REASON_GIVEN}, but newer work had come"
        return super()._record_verdict(number, status, reason, now)
