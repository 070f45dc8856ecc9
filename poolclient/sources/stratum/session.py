"""One Stratum connection, as a state machine with no I/O.

We subscribe, then authorize. The pool's calls are taken at any point, but no job is passed on
until both requests have succeeded.

What pools do, and what is done about it:

- A good login may be answered with a null result; a good share only ever with true.
- Optional requests can go unanswered or end the connection, so none is sent unasked.
- Unknown calls are no reason to hang up.
"""

from poolclient.config.pool import Pool
from poolclient.core.job import Fate, Job, Share
from poolclient.sources.answers import read_refusal
from poolclient.sources.session import AGENT, Event, Json, Notice, Send, Session
from poolclient.sources.source import SourceError
from poolclient.sources.stratum import messages
from poolclient.sources.stratum.jobs import JobBook
from poolclient.sources.stratum.messages import Extranonce, Notify

SUBSCRIBE, AUTHORIZE, EXTRANONCE_SUBSCRIBE = 1, 2, 3

SUBSCRIBE_PATIENCE = 2
"""Some pools drop a login that overtakes the subscription; others answer both or neither."""


def _request(number: int, method: str, *params: object) -> Json:
    return {"id": number, "method": method, "params": list(params)}


class StratumSession(Session):
    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._jobs = JobBook(pool.algorithm)
        self._subscribed = self._login_sent = self._authorized = False

    def tick(self, now: float) -> list[Event]:
        events = super().tick(now)
        return events + self._log_in() if now - self._opened >= SUBSCRIBE_PATIENCE else events

    def _greeting(self) -> list[Event]:
        return [Send(_request(SUBSCRIBE, "mining.subscribe", AGENT))]

    def _next_job(self) -> Job | None:
        return self._jobs.next_job()

    def _submission(self, number: int, share: Share) -> Json | None:
        params = self._jobs.submission(share)
        return _request(number, "mining.submit", self._pool.user, *params) if params else None

    def _verdict(self, answer: Json) -> tuple[Fate, str]:
        accepted = answer.get("result") is True and answer.get("error") is None
        return (Fate.ACCEPTED, "") if accepted else read_refusal(answer)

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

    def _call(self, call: Json, now: float) -> list[Event]:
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

    def _answer(self, number: str, answer: Json) -> list[Event]:
        result, failed = answer.get("result"), answer.get("error") is not None
        if number == str(SUBSCRIBE) and not self._subscribed:
            if failed or not isinstance(result, list):
                raise SourceError(f"it refused to subscribe us: {read_refusal(answer)[1]}")
            self._jobs.subscribed(Extranonce.read("subscription", result[1:]))
            self._subscribed = True
        if number == str(AUTHORIZE) and self._login_sent and not self._authorized:
            if failed or result is False:
                reason = read_refusal(answer)[1]
                raise SourceError(f"it refused the login of {self._pool.user}: {reason}")
            self._authorized = True
        self._logged_in = self._subscribed and self._authorized
        return self._log_in() if self._subscribed else []
