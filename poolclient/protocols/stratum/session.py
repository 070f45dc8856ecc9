"""One Stratum connection, as a state machine with no I/O.

We subscribe, then authorize. The pool's calls are taken at any point, but no job is passed on
until both requests have succeeded.

What pools do, and what is done about it:

- A good login may be answered with a null result; a good share only ever with true.
- An optional request can go unanswered or end the connection, so it is sent only if the operator
  configured it. If the pool hangs up straight after such requests twice running, they are left out.
- Version rolling (BIP 310) is such a request. It is sent first, and its answer is not waited for.
- A pool may resume the last session, which shows in an unchanged extranonce. If the pool refuses a
  subscription with that session's id, the next connection offers no id.
- If a pool rejects a share for missing a difficulty that came after the share's job, every later
  raise of the difficulty is applied at once.
- Unknown calls are no reason to hang up.
"""

from enum import Enum, auto
from typing import Self

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Outcome, Share, ShareStatus
from poolclient.net.errors import SourceError
from poolclient.protocols.common.answers import LOW_DIFFICULTY, NO_REASON_GIVEN, read_rejection
from poolclient.protocols.common.json_lines import Json, JsonLineSession, send_json
from poolclient.protocols.common.pool_kinds import PoolKind
from poolclient.protocols.common.session import AGENT, Event, Notice, Phase, Send
from poolclient.protocols.common.version_rolling import BIP320_MASK
from poolclient.protocols.stratum import messages
from poolclient.protocols.stratum.jobs import JobBook
from poolclient.protocols.stratum.messages import Extranonce, Notify

SUBSCRIBE, AUTHORIZE, EXTRANONCE_SUBSCRIBE = 1, 2, 3

SUBSCRIBE_TIMEOUT = 2
"""The login is sent after this many seconds even if mining.subscribe is still unanswered.

Some pools drop a login that comes before their answer to the subscription, while others answer
neither request until they have both.
"""
ROLLING_OPTIONS = {"version-rolling.mask": f"{BIP320_MASK:08x}", "version-rolling.min-bit-count": 2}
HANG_UP_SECONDS, MOST_HANG_UPS = 3, 2
ENFORCES_AT_ONCE = (
    "it holds shares of earlier jobs to a raised difficulty, so raises now apply at once"
)


class Request(Enum):
    """The state of one request of the handshake. A refusal ends the connection."""

    UNSENT = auto()
    SENT = auto()
    GRANTED = auto()


def _request(number: int, method: str, *params: object) -> Json:
    return {"id": number, "method": method, "params": list(params)}


class StratumSession(JsonLineSession):
    kind = PoolKind.BITCOIN
    first_roll = 1
    """A job's first header already has a rolled bit, because few jobs last for 2**32 nonces."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._jobs = JobBook(pool, self.first_roll)
        self._subscription, self._login = Request.SENT, Request.UNSENT
        self._sent_optional_request = False
        self._configure_id: str | None = None
        """The id of our mining.configure, while it is unanswered."""
        self._id: str | None = None
        self._earlier: tuple[str, JobBook] | None = None
        """The session id and the jobs of the last connection, if that session may be resumed."""
        self._hang_ups = 0
        """How many connections in a row have ended straight after an optional request."""

    @property
    def is_resuming(self) -> bool:
        return self._earlier is not None and self._phase is not Phase.MINING

    def explain_hang_up(self, has_said_anything: bool) -> str:
        text = super().explain_hang_up(has_said_anything)
        if has_said_anything or self.kind is not PoolKind.BITCOIN:
            return text
        return f"{text} A Stratum V2 port takes stratum2+tcp://HOST:PORT/KEY"

    def successor(self) -> Self:
        successor = super().successor()
        successor._jobs.raises_at_once = self._jobs.raises_at_once
        if self._id and self._phase is Phase.MINING:
            successor._earlier = self._id, self._jobs
        was_brief = self._ticked - self._opened < HANG_UP_SECONDS
        if was_brief and self._sent_optional_request:
            successor._hang_ups = self._hang_ups + 1
        elif not was_brief and not self._sent_optional_request:
            # The connection lasted without optional requests, so keep leaving them out.
            successor._hang_ups = self._hang_ups
        return successor

    def tick(self, now: float) -> list[Event]:
        events = super().tick(now)
        if now - self._opened >= SUBSCRIBE_TIMEOUT:
            events += self._log_in()
        return events

    def _greeting(self) -> list[Event]:
        earlier_id = self._earlier[:1] if self._earlier else ()
        events = self._configure()
        events.append(send_json(_request(SUBSCRIBE, "mining.subscribe", AGENT, *earlier_id)))
        if self._hang_ups >= MOST_HANG_UPS:
            events.append(Notice("it hangs up on optional requests, so none is sent", warning=True))
        return events

    def _configure(self) -> list[Event]:
        """Ask for version rolling, if it is configured and the pool's headers are Bitcoin's."""
        if not (self._pool.version_rolling and self.kind is PoolKind.BITCOIN):
            return []
        number = next(self._numbers)
        self._configure_id = str(number)
        return self._optional(number, "mining.configure", ["version-rolling"], ROLLING_OPTIONS)

    def _configured(self, result: object) -> list[Event]:
        self._configure_id = None
        match result:
            case {"version-rolling": True, "version-rolling.mask": text}:
                if (mask := messages.read_version_mask(text)) is not None:
                    self._jobs.set_version_mask(mask)
                    return [Notice(f"it allows version rolling, with the mask {mask:08x}")]
        return [Notice("it does not allow version rolling, so we mine without", warning=True)]

    def _optional(self, number: int, method: str, *params: object) -> list[Event]:
        """Return an optional request to send, or nothing if the pool hangs up on such requests."""
        if self._hang_ups >= MOST_HANG_UPS:
            return []
        self._sent_optional_request = True
        return [send_json(_request(number, method, *params))]

    def _next_job(self) -> Job | None:
        return self._jobs.next_job()

    def _submission(self, number: int, share: Share) -> Send | None:
        if (params := self._jobs.submission(share)) is None:
            return None
        return send_json(_request(number, "mining.submit", self._pool.user, *params))

    def _verdict(self, answer: Json) -> tuple[ShareStatus, str]:
        accepted = answer.get("result") is True and answer.get("error") is None
        return (ShareStatus.ACCEPTED, "") if accepted else read_rejection(answer)

    def _keepalive_request(self) -> Json:
        return _request(next(self._numbers), "mining.ping")

    def _learn_from(self, outcome: Outcome) -> list[Event]:
        """Start applying raised difficulties at once, if a rejection shows that the pool does."""
        may_be_too_easy = outcome.reason == NO_REASON_GIVEN or LOW_DIFFICULTY.search(outcome.reason)
        is_too_easy = outcome.status is ShareStatus.REJECTED and may_be_too_easy
        if not (is_too_easy and self._jobs.misses_a_raised_difficulty(outcome.share)):
            return []
        self._jobs.apply_raises_at_once()
        job = self._jobs.next_job()
        return [Notice(ENFORCES_AT_ONCE), job] if job else [Notice(ENFORCES_AT_ONCE)]

    def _log_in(self) -> list[Event]:
        if self._login is not Request.UNSENT:
            return []
        self._login = Request.SENT
        user, method = self._pool.user, "mining.authorize"
        login = _request(AUTHORIZE, method, user, self._pool.password)
        events: list[Event] = [send_json(login, shown=_request(AUTHORIZE, method, user, "***"))]
        if self._pool.extranonce_subscribe:
            events += self._optional(EXTRANONCE_SUBSCRIBE, "mining.extranonce.subscribe")
        return events

    def _call(self, call: Json, now: float) -> list[Event]:
        """Handle a request or a notification from the pool."""
        method, params = call["method"], call.get("params")

        def reply(result: object, error: object = None) -> list[Event]:
            number = call.get("id")
            wanted = isinstance(number, int | str)
            return [send_json({"id": number, "result": result, "error": error})] if wanted else []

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
            case "mining.set_version_mask" if self._jobs.version_mask is not None:
                text = params[0] if isinstance(params, list) and params else None
                if (mask := messages.read_version_mask(text)) is None:
                    return [Notice("ignoring a version mask that is not in hex", warning=True)]
                self._jobs.set_version_mask(mask)
            case "pong" | "mining.set_version_mask":
                pass
            case _:
                return reply(None, [20, "unknown method", None])
        return []

    def _answer(self, number: str, answer: Json) -> list[Event]:
        """Handle the pool's reply to a request of the handshake. Other replies are ignored."""
        result, failed = answer.get("result"), answer.get("error") is not None
        if number == self._configure_id:
            return self._configured(None if failed else result)
        events: list[Event] = []
        if number == str(SUBSCRIBE) and self._subscription is Request.SENT:
            if failed or not isinstance(result, list):
                reason = read_rejection(answer)[1]
                hint = "; does it mine this algorithm?" if "method" in reason.lower() else ""
                raise SourceError(f"it refused to subscribe us: {reason}{hint}")
            earlier = self._earlier[1] if self._earlier else None
            self._jobs.subscribed(Extranonce.read("subscription", result[1:]), earlier)
            self._id, self._subscription = messages.read_session_id(result[0]), Request.GRANTED
            events += self._log_in()
        if number == str(AUTHORIZE) and self._login is Request.SENT:
            if failed or result is False:
                reason = read_rejection(answer)[1]
                raise SourceError(f"it refused the login of {self._pool.user}: {reason}")
            self._login = Request.GRANTED
            if suggested := self._pool.suggest_difficulty:
                # A whole number is sent as a JSON integer, because ckpool reads only integers.
                value = float(suggested) if suggested % 1 else int(suggested)
                events += self._optional(next(self._numbers), "mining.suggest_difficulty", value)
        is_logged_in = self._subscription is self._login is Request.GRANTED
        if is_logged_in and self._phase is Phase.LOGGING_IN:
            self._phase = Phase.AWAITING_JOB
        return events
