"""One connection to an Ergo pool, as a state machine with no I/O.

The handshake, the optional requests, the keep-alive and the answers to shares are those of
Bitcoin's Stratum. The jobs and the shares differ, and no session is ever resumed.
"""

from dataclasses import replace
from typing import Self

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Outcome, Share
from poolclient.net.errors import ReconnectError
from poolclient.protocols.autolykos.jobs import AutolykosJobs
from poolclient.protocols.autolykos.messages import Extranonce, Notify
from poolclient.protocols.autolykos.renewal import Renewal
from poolclient.protocols.common.json_lines import Json, send_json
from poolclient.protocols.common.pool_kinds import PoolKind
from poolclient.protocols.common.session import AGENT, OUT_OF_NONCES, Event, Notice, Phase, Send
from poolclient.protocols.kawpow.session import PLAIN_SUBSCRIPTION
from poolclient.protocols.stratum.messages import read_difficulty
from poolclient.protocols.stratum.session import SUBSCRIBE, Request, StratumSession

RENEWING = "its jobs have too few nonces for this rig, so it is asked for new nonce prefixes"
CURE = "a pool with a shorter prefix would keep this rig busy"


def _prefix_in(subscription: Json) -> str | None:
    """Return the prefix from an answer to mining.subscribe, or None if that was refused."""
    result = subscription.get("result")
    if not isinstance(result, list) or subscription.get("error") is not None:
        return None
    return Extranonce.read("subscription", result[1:]).prefix


class AutolykosSession(StratumSession):
    kind = PoolKind.ERGO

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._autolykos_jobs = AutolykosJobs(pool)
        self._renewal = Renewal()

    @property
    def is_resuming(self) -> bool:
        """Shares wait while a new prefix is asked for, since the pool may already expect it."""
        return self._renewal.is_awaited

    def successor(self) -> Self:
        successor = super().successor()
        successor._renewal = self._renewal.successor(self._ticked)
        return successor

    def refresh(self, now: float) -> list[Event]:
        if obstacle := self._renewal.obstacle:
            return [Notice(f"{OUT_OF_NONCES}, because {obstacle}; {CURE}", warning=True)]
        if self._phase is Phase.MINING:
            self._renewal.want()
        return self._renew_if_due(now)

    def tick(self, now: float) -> list[Event]:
        if self._renewal.has_spoiled_the_shares:
            raise ReconnectError(f"{self._renewal.obstacle}, so we connect again", None, 0)
        events = super().tick(now)
        if self._renewal.is_overdue(now):
            self._renewal.timed_out()
            events += self._go_on_with_the_job()
        return events + self._renew_if_due(now)

    def _renew_if_due(self, now: float) -> list[Event]:
        if not self._renewal.is_due(now):
            return []
        number = next(self._numbers)
        self._renewal.asked(str(number), now)
        return [send_json({"id": number, "method": "mining.subscribe", "params": [AGENT]})]

    def _renewal_answered(self, answer: Json) -> list[Event]:
        prefix = _prefix_in(answer)
        if prefix is None or prefix == self._autolykos_jobs.prefix:
            self._renewal.refused()
            return self._go_on_with_the_job()
        self._renewal.granted()
        self._autolykos_jobs.renew_prefix(prefix)
        return [Notice(RENEWING)] if self._renewal.count == 1 else []

    def _go_on_with_the_job(self) -> list[Event]:
        """Pass the job on again, which releases the shares that have waited for a new prefix."""
        job = self._autolykos_jobs.latest
        return [replace(job, clean=False)] if job else []

    def _answer(self, number: str, answer: Json) -> list[Event]:
        """Take the nonce prefix from a granted subscription, and go on with the handshake."""
        if number == self._renewal.request:
            return self._renewal_answered(answer)
        is_subscription = number == str(SUBSCRIBE) and self._subscription is Request.SENT
        if is_subscription and (prefix := _prefix_in(answer)) is not None:
            self._autolykos_jobs.subscribed(prefix)
            answer = {"result": PLAIN_SUBSCRIPTION}
        return super()._answer(number, answer)

    def _call(self, call: Json, now: float) -> list[Event]:
        method, params = call["method"], call.get("params")
        match method:
            case "mining.notify":
                self._autolykos_jobs.notify(Notify.read(method, params))
            case "mining.set_extranonce":
                self._autolykos_jobs.set_prefix(Extranonce.read(method, params).prefix)
            case "mining.set_difficulty" if d := read_difficulty(params):
                self._autolykos_jobs.set_d(d)
            case _:
                return super()._call(call, now)
        return []

    def _next_job(self) -> Job | None:
        return self._autolykos_jobs.next_job()

    def _submission(self, number: int, share: Share) -> Send | None:
        params = self._autolykos_jobs.submission(share)
        if params is None or self._renewal.is_awaited:
            return None
        return send_json(
            {"id": number, "method": "mining.submit", "params": [self._pool.user, *params]}
        )

    def _learn_from(self, outcome: Outcome) -> list[Event]:
        job = self._autolykos_jobs.latest
        if job and outcome.share.nonce in job.nonces:
            self._renewal.observe(outcome.status)
        return []
