"""What Ethash's two kinds of Stratum share: subscribing, authorizing and the pool's other calls."""

from abc import abstractmethod
from typing import Self

from poolclient.config.pool import Pool
from poolclient.net.errors import SourceError
from poolclient.protocols.common.answers import read_rejection
from poolclient.protocols.common.fields import Params
from poolclient.protocols.common.header_hash import NoncePrefix
from poolclient.protocols.common.json_lines import Json, send_json
from poolclient.protocols.common.session import AGENT, Event, Notice, Phase
from poolclient.protocols.ethash.session import Client, EthashSession, is_refusal, request

SUBSCRIBE, AUTHORIZE, EXTRANONCE_SUBSCRIBE = 1, 2, 3
MOST_EARLY_CALLS = 16
JOB_CALLS = ("mining.notify", "mining.set_difficulty", "mining.set_extranonce")


class Extranonce(Params, frozen=True):
    extranonce: NoncePrefix


class Notification(Params, frozen=True):
    """A job whose last field is the clean flag. Without the flag, earlier jobs stay valid."""

    @classmethod
    def read(cls, what: str, value: object) -> Self:
        if isinstance(value, list) and len(value) > (place := len(cls.model_fields) - 1):
            # Some pools put extra items before or after the flag.
            clean = next((item for item in value[place:] if isinstance(item, bool)), False)
            value = [*value[:place], clean]
        return super().read(what, value)


class SubscribingSession(EthashSession):
    """Subscribes and then authorizes. No job is passed on until both have succeeded."""

    subscription_params: tuple[str, ...]

    def __init__(self, pool: Pool, client: Client) -> None:
        super().__init__(pool, client)
        self._prefix = ""
        """The leading hex digits of the nonces of the next job."""
        self._is_subscribed = False
        self._early_calls: list[Json] = []
        """Calls that came before the answer to mining.subscribe, which says how to read them."""

    @abstractmethod
    def _subscribed(self, result: object) -> None:
        """Read the result of mining.subscribe. Raises SourceError if it is another dialect's."""

    @abstractmethod
    def _notify(self, params: object, now: float) -> None: ...

    def _set_difficulty(self, params: object, now: float) -> list[Event]:
        return []

    def _greeting(self) -> list[Event]:
        return [send_json(request(SUBSCRIBE, "mining.subscribe", *self.subscription_params))]

    def _keepalive_request(self) -> Json:
        return request(next(self._numbers), "mining.ping")

    def _answer(self, number: str, answer: Json) -> list[Event]:
        if self._phase is not Phase.LOGGING_IN:
            return []
        return self._login_answered(answer) if self._is_subscribed else self._log_in(answer)

    def _log_in(self, subscription: Json) -> list[Event]:
        if is_refusal(subscription):
            raise SourceError(f"it refused to subscribe us: {read_rejection(subscription)[1]}")
        self._subscribed(subscription.get("result"))
        self._is_subscribed = True
        user, method = self._pool.user, "mining.authorize"
        login = request(AUTHORIZE, method, user, self._pool.password)
        events: list[Event] = [send_json(login, shown=request(AUTHORIZE, method, user, "***"))]
        calls, self._early_calls = self._early_calls, []
        for call in calls:
            events += self._call(call, self._ticked)
        return events

    def _login_answered(self, answer: Json) -> list[Event]:
        if is_refusal(answer):
            self.is_recognised = True
            raise self._login_refused(answer)
        self._phase = Phase.AWAITING_JOB
        if not self._pool.extranonce_subscribe:
            return []
        subscription = request(EXTRANONCE_SUBSCRIBE, "mining.extranonce.subscribe")
        return self._optional(subscription, self._ticked)

    def _call(self, call: Json, now: float) -> list[Event]:
        method, params = call["method"], call.get("params")

        def reply(result: object, error: object = None) -> list[Event]:
            number = call.get("id")
            wanted = isinstance(number, int | str)
            return [send_json({"id": number, "result": result, "error": error})] if wanted else []

        match method:
            case _ if method in JOB_CALLS and not self._is_subscribed:
                self._early_calls = [*self._early_calls, call][-MOST_EARLY_CALLS:]
            case "mining.notify":
                self._notify(params, now)
            case "mining.set_difficulty":
                return self._set_difficulty(params, now)
            case "mining.set_extranonce":
                self._prefix = Extranonce.read(method, params).extranonce
            case "mining.ping":
                return reply("pong")
            case "client.get_version":
                return reply(AGENT)
            case "client.show_message":
                texts = params if isinstance(params, list) else [params]
                shown = " ".join(text for text in texts if isinstance(text, str))
                return [Notice(f"it says: {shown}"), *reply(True)]
            case _:
                return reply(None, [20, "unknown method", None])
        return []
