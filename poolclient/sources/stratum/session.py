"""One Stratum connection, as a state machine with no I/O.

We subscribe, then authorize. The pool's calls are taken at any point, but no job is passed on
until both requests have succeeded.

What pools do, and what is done about it:

- Both ends number their requests, and numbers collide: anything with a method is a call.
- A good login may be answered with a null result; a good share only ever with true.
- Optional requests can go unanswered or end the connection, so none is sent unasked.
- Unknown calls and answers to nothing are no reason to hang up.
- A connection can die without a sign, so logins, shares and silence all have deadlines.
"""

import itertools
from typing import Any

from poolclient import __version__
from poolclient.config.pool import Pool
from poolclient.core.job import Fate, Outcome, Share
from poolclient.sources.session import Event, Notice, Send
from poolclient.sources.source import SourceError
from poolclient.sources.stratum import messages
from poolclient.sources.stratum.jobs import JobBook
from poolclient.sources.stratum.messages import Extranonce, Notify

AGENT = f"poolclient/{__version__}"
SUBSCRIBE, AUTHORIZE, EXTRANONCE_SUBSCRIBE, FIRST_SHARE = 1, 2, 3, 4

SUBSCRIBE_PATIENCE = 2
"""Some pools drop a login that overtakes the subscription; others answer both or neither."""
FIRST_JOB_SECONDS = 25
ANSWER_SECONDS = 40
SILENCE_SECONDS = 600
MOST_AWAITED = 1024
FLOODED = "shares come faster than it answers, so some are discarded; ask for a higher difficulty"


def _request(number: int, method: str, *params: object) -> dict[str, object]:
    return {"id": number, "method": method, "params": list(params)}


class StratumSession:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._jobs = JobBook(pool.algorithm)
        self._numbers = itertools.count(FIRST_SHARE)
        self._awaited: dict[str, tuple[Share, float]] = {}
        self._subscribed = self._login_sent = self._authorized = self._flooded = False
        self._opened = self._heard = self._answered = 0.0

    @property
    def awaited(self) -> int:
        return len(self._awaited)

    def open(self, now: float) -> list[Event]:
        self._opened = self._heard = now
        return [Send(_request(SUBSCRIBE, "mining.subscribe", AGENT))]

    def receive(self, line: bytes, now: float) -> list[Event]:
        self._heard = now
        message = messages.read_line(line)
        is_call = message.get("method") is not None
        events = self._call(message, now) if is_call else self._answer(message, now)
        if self._subscribed and self._authorized and (job := self._jobs.next_job()):
            events.append(job)
        return events

    def submit(self, share: Share, now: float) -> list[Event]:
        params = self._jobs.submission(share)
        if params is None:
            return [Outcome(share, Fate.DISCARDED, "its job has ended")]
        if len(self._awaited) >= MOST_AWAITED and not share.precious:
            warnings: list[Event] = [] if self._flooded else [Notice(FLOODED, warning=True)]
            self._flooded = True
            return [*warnings, Outcome(share, Fate.DISCARDED, "too many await an answer")]
        number = next(self._numbers)
        self._awaited[str(number)] = share, now
        return [Send(_request(number, "mining.submit", self._pool.user, *params))]

    def tick(self, now: float) -> list[Event]:
        if self._jobs.current is None and now - self._opened >= FIRST_JOB_SECONDS:
            missing = "job" if self._subscribed and self._authorized else "answer to the login"
            raise SourceError(f"no {missing} within {FIRST_JOB_SECONDS} s")
        if now - self._heard >= SILENCE_SECONDS:
            raise SourceError(f"it has been silent for {SILENCE_SECONDS} s")
        events = self._log_in() if now - self._opened >= SUBSCRIBE_PATIENCE else []
        while self._awaited:
            number, (share, sent) = next(iter(self._awaited.items()))
            if now - sent < ANSWER_SECONDS:
                break
            if self._answered <= sent:
                raise SourceError(f"it has answered no share for {ANSWER_SECONDS} s")
            del self._awaited[number]
            events.append(Outcome(share, Fate.UNANSWERED, f"no answer in {ANSWER_SECONDS} s"))
        return events

    def close(self) -> list[Event]:
        awaited, self._awaited = self._awaited, {}
        return [Outcome(s, Fate.UNANSWERED, "the connection ended") for s, _ in awaited.values()]

    def _log_in(self) -> list[Event]:
        if self._login_sent:
            return []
        self._login_sent = True
        user, method = self._pool.user, "mining.authorize"
        login = _request(AUTHORIZE, method, user, self._pool.password)
        events: list[Event] = [Send(login, shown=_request(AUTHORIZE, method, user, "***"))]
        if self._pool.extranonce_subscribe:
            events.append(Send(_request(EXTRANONCE_SUBSCRIBE, "mining.extranonce.subscribe")))
        return events

    def _call(self, call: dict[str, Any], now: float) -> list[Event]:
        method, params = call["method"], call.get("params")

        def reply(result: object, error: object = None) -> list[Event]:
            number = call.get("id")
            wanted = isinstance(number, int | str)
            return [Send({"id": number, "result": result, "error": error})] if wanted else []

        match method:
            case "mining.notify":
                self._jobs.notify(Notify.read(method, params), now)
            case "mining.set_difficulty":
                if (difficulty := messages.read_difficulty(params)) is None:
                    return [Notice("ignoring a difficulty that is not a positive number", True)]
                self._jobs.set_difficulty(difficulty, now)
            case "mining.set_extranonce":
                self._jobs.set_extranonce(Extranonce.read(method, params))
            case "mining.ping":
                return reply("pong")
            case "client.get_version":
                return reply(AGENT)
            case "client.show_message":
                texts = params if isinstance(params, list) else [params]
                shown = " ".join(text for text in texts if isinstance(text, str))
                return [Notice(f"it says: {shown}"), *reply(True)]
            case "client.reconnect":  # Never to the address it names: anyone on the path can ask.
                raise SourceError("it asked us to connect again")
            case "pong" | "mining.set_version_mask":
                pass
            case _:
                return reply(None, [20, "unknown method", None])
        return []

    def _answer(self, answer: dict[str, Any], now: float) -> list[Event]:
        number, result = answer.get("id"), answer.get("result")
        number = str(number) if isinstance(number, int | str) else ""
        failed = answer.get("error") is not None

        if number in self._awaited:
            share, sent = self._awaited.pop(number)
            self._answered = now
            accepted = result is True and not failed
            fate, reason = (Fate.ACCEPTED, "") if accepted else messages.read_refusal(answer)
            return [Outcome(share, fate, reason, delay=now - sent)]
        if number == str(SUBSCRIBE) and not self._subscribed:
            if failed or not isinstance(result, list):
                raise SourceError(f"it refused to subscribe us: {messages.read_refusal(answer)[1]}")
            self._jobs.subscribed(Extranonce.read("subscription", result[1:]))
            self._subscribed = True
            return self._log_in()
        if number == str(AUTHORIZE) and self._login_sent and not self._authorized:
            if failed or result is False:
                reason = messages.read_refusal(answer)[1]
                raise SourceError(f"it refused the login of {self._pool.user}: {reason}")
            self._authorized = True
        return []
