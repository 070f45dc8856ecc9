"""One connection to a CryptoNote pool.

The login lists every supported CryptoNight variant, and its answer brings the first job. Every
error has the code -1, so only the error's text tells a stale share from an invalid one, or from a
lost login.
"""

import re
from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator

from poolclient.algorithms.cryptonight.variants import VARIANTS
from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share, ShareStatus
from poolclient.net.errors import SourceError
from poolclient.protocols.common.answers import read_rejection
from poolclient.protocols.common.fields import Id, Reply
from poolclient.protocols.common.json_lines import Json, JsonLineSession, send_json
from poolclient.protocols.common.session import AGENT, Event, Phase, Send
from poolclient.protocols.cryptonote.jobs import (
    JobNotification,
    make_job,
    read_notification,
    refuse_unknown_algorithm,
)

LOGIN, KEEPALIVE = 1, 2
KEEPALIVE_SECONDS = 60
REMEMBERED_JOBS = 4
LOGGED_OUT = re.compile("unauthenticated|(?<!be )banned", re.IGNORECASE)
HINTS = {
    re.compile("(unknown|invalid) method|method not found", re.I): "is it a CryptoNight pool?",
    re.compile("invalid nonce", re.I): "--nicehash keeps the nonce byte that it fixes",
    re.compile(r"\brx\b|randomx", re.I): "Monero left CryptoNight for RandomX in 2019",
}


class LoginResult(Reply, frozen=True):
    id: Id
    job: object = None
    extensions: Annotated[list[object], BeforeValidator(lambda value: value or [])] = []  # noqa: RUF012


def _request(number: int, method: str, **params: object) -> Json:
    return {"id": number, "jsonrpc": "2.0", "method": method, "params": params}


def _read_rejection_with_hints(answer: Json) -> tuple[ShareStatus, str]:
    status, reason = read_rejection(answer)
    hints = [hint for pattern, hint in HINTS.items() if pattern.search(reason)]
    return status, "; ".join([reason.removesuffix(" (code -1)"), *hints])


class CryptoNoteSession(JsonLineSession):
    _login_result: LoginResult

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._notification: JobNotification | None = None
        self._current: Job | None = None
        self._live: dict[str, tuple[Job, str | int]] = {}
        """The jobs that still take shares, oldest first, each with its id as the pool sent it."""
        self._last_sent_at = 0.0
        self._logout_reason: str | None = None

    def submit(self, share: Share, now: float) -> list[Event]:
        events = super().submit(share, now)
        if any(isinstance(event, Send) for event in events):
            self._last_sent_at = now
        return events

    def tick(self, now: float) -> list[Event]:
        if self._logout_reason:
            raise SourceError(f"it has ended our login: {self._logout_reason}")
        events = super().tick(now)
        is_due = now - max(self._last_sent_at, self._opened) >= KEEPALIVE_SECONDS
        is_logged_in = self._phase is not Phase.LOGGING_IN
        if is_logged_in and is_due and (self._pool.keepalive or self._has_extension("keepalive")):
            self._last_sent_at = now
            events.append(self._send_keepalive(now))
        return events

    def _keepalive_request(self) -> Json:
        return _request(KEEPALIVE, "keepalived", id=self._login_result.id)

    def _has_extension(self, extension: str) -> bool:
        return extension in self._login_result.extensions

    def _greeting(self) -> list[Event]:
        pool = self._pool
        params: Json = {"login": pool.user, "pass": pool.password, "agent": AGENT}
        params["algo"] = list(dict.fromkeys([pool.algorithm.name, *VARIANTS]))
        # MoneroOcean's pool software offers only algorithms listed here. Any hashrate will do.
        params["algo-perf"] = {pool.algorithm.name: 1}
        if pool.rig_id:
            params["rigid"] = pool.rig_id
        shown = _request(LOGIN, "login", **params | {"pass": "***"})
        return [send_json(_request(LOGIN, "login", **params), shown)]

    def _call(self, call: Json, now: float) -> list[Event]:
        if call["method"] == "job":
            self._notification = read_notification(call.get("params"))
        return []

    def _answer(self, number: str, answer: Json) -> list[Event]:
        # Grin-style pools send jobs as results, so a result may name an unsupported algorithm.
        refuse_unknown_algorithm(answer.get("result"))
        failed = answer.get("error") is not None
        if self._phase is Phase.LOGGING_IN and (number == str(LOGIN) or failed):
            if failed:
                _, reason = _read_rejection_with_hints(answer)
                raise SourceError(f"it refused the login of {self._pool.user}: {reason}")
            self._login_result = LoginResult.read("answer to the login", answer.get("result"))
            if self._login_result.job is not None:
                self._notification = read_notification(self._login_result.job)
            self._phase = Phase.AWAITING_JOB
        elif failed:
            self._note_logout(_read_rejection_with_hints(answer)[1])
        return []

    def _next_job(self) -> Job | None:
        notification, self._notification = self._notification, None
        if notification is None:
            return None
        fixed_byte = self._pool.nicehash or self._has_extension("nicehash")
        before = self._current
        job = self._current = make_job(notification, self._pool.algorithm, fixed_byte, before)
        if job.clean:
            self._live.clear()
        self._live.pop(job.id, None)
        self._live[job.id] = job, notification.job_id
        if len(self._live) > REMEMBERED_JOBS:
            del self._live[next(iter(self._live))]
        is_repeat = before is not None and job == replace(before, clean=job.clean)
        return None if is_repeat else job

    def _submission(self, number: int, share: Share) -> Send | None:
        job, job_id = self._live.get(share.job.id, (None, None))
        if job is None or not job.would_take(share):
            return None
        nonce = share.nonce.to_bytes(4, "little")
        proof = {"job_id": job_id, "nonce": nonce.hex(), "result": share.digest.hex()}
        named = {"algo": job.algorithm.name} if self._has_extension("algo") else {}
        return send_json(_request(number, "submit", id=self._login_result.id, **proof, **named))

    def _verdict(self, answer: Json) -> tuple[ShareStatus, str]:
        match answer.get("error"), answer.get("result"):
            case None, True | {"status": "OK" | "ok"}:
                return ShareStatus.ACCEPTED, ""
            case None, {"status": str(status)}:
                answer = {"error": status}
        status, reason = _read_rejection_with_hints(answer)
        self._note_logout(reason)
        return status, reason

    def _note_logout(self, reason: str) -> None:
        """Make the next tick end the connection, if `reason` says that the login has ended."""
        if LOGGED_OUT.search(reason):
            self._logout_reason = reason
