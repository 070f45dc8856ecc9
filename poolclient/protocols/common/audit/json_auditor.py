"""Audits the protocols that exchange JSON lines."""

import json
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, ClassVar, Self

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.net.errors import SourceError
from poolclient.protocols.common.audit.auditor import Auditor
from poolclient.protocols.common.audit.bad_shares import (
    UNKNOWN_JOB_ID,
    InconclusiveError,
    Recipe,
    with_low_nonces,
)
from poolclient.protocols.common.json_lines import JOB_METHODS, Json, JsonLineSession, read_line
from poolclient.protocols.common.session import Event, Received, Send

LOGIN_METHODS = ("mining.authorize", "login", "eth_submitLogin")
SUBSCRIBE, CONFIGURE = "mining.subscribe", "mining.configure"
WORKER = 0
"""In every dialect, the worker's name is the first parameter of mining.submit."""

Place = int | str
"""The position or the name of one of a request's parameters."""


def with_param(request: Json, place: Place, value: object) -> Json:
    params = request["params"].copy()
    params[place] = value
    return request | {"params": params}


def editing(place: Place, change: Callable[[Any], object]) -> Callable[[Json, Share], Json]:
    """Make a recipe's `edit` that changes one parameter."""
    return lambda request, share: with_param(request, place, change(request["params"][place]))


def _on_digits(change: Callable[[str], str]) -> Callable[[str], str]:
    """Make a function that changes the digits of hex text, and keeps any 0x before them."""
    return lambda text: "0x" + change(text[2:]) if text.startswith("0x") else change(text)


def invent_an_id(given: str | int) -> str | int:
    """Return an id of the same type and no shorter, so that only its value is wrong."""
    if isinstance(given, int):
        return UNKNOWN_JOB_ID
    return _on_digits(lambda digits: f"{UNKNOWN_JOB_ID:x}".ljust(len(digits), "7"))(given)


def unknown_job(place: Place) -> Recipe[Json]:
    return Recipe("a share for a job id that it never gave", edit=editing(place, invent_an_id))


def too_long(field: str, place: Place) -> list[Recipe[Json]]:
    """List shares with a long number, for pools that cut it, and for pools that just parse it."""
    return [
        Recipe(
            f"a share with two more digits after its {field}",
            edit=editing(place, lambda text: text + "00"),
        ),
        Recipe(
            f"a share with two more zeros before its {field}",
            edit=editing(place, _on_digits(lambda digits: "00" + digits)),
        ),
    ]


def short_nonce(place: Place, work: Callable[[Job], Job] = with_low_nonces) -> Recipe[Json]:
    """Make a share whose nonce is the same number without two leading zeros."""
    edit = editing(place, _on_digits(lambda digits: digits[2:]))
    return Recipe("a share whose nonce lacks two leading zeros", work, edit)


def upper_case_nonce(place: Place) -> Recipe[Json]:
    """Make a share with a capital as its nonce's last digit, which is never in a pool's prefix."""
    return Recipe(
        "a share whose nonce has an upper-case digit",
        edit=editing(place, lambda text: text[:-1] + text[-1].upper()),
        suits=lambda share: share.nonce % 16 >= 0xA,
    )


def _invent_a_worker(login: str) -> str:
    """Return another worker's name under the same wallet, so that the address stays valid."""
    name = login.partition(".")[0] + ".unauthorized"
    return name + "2" if name == login else name


UNKNOWN_WORKER: Recipe[Json] = Recipe(
    "a share under a worker name that was never authorized", edit=editing(WORKER, _invent_a_worker)
)
EXTRA_PARAMETER: Recipe[Json] = Recipe(
    "a share with a parameter too many",
    edit=lambda request, share: request | {"params": [*request["params"], "00000000"]},
)


def _next_subscription(previous: object, latest: object) -> object:
    """Predict the result of mining.subscribe from those of the last two connections."""
    match previous, latest:
        case [_, str(before), *_], [first, str(last), *rest] if re.fullmatch("(?i)[0-9a-f]+", last):
            number, digits = int(last, 16), len(last)
            if before.lower() == f"{number - 1:0{digits}x}":
                return [first, f"{(number + 1) % 16**digits:0{digits}x}", *rest]
            if before != last:
                raise InconclusiveError(
                    "its extranonces do not count up, so no share can be made without subscribing"
                )
    return latest


class JsonAuditor(Auditor[Json]):
    session: JsonLineSession
    has_hex = True
    subscription: str | None = SUBSCRIBE
    hex_params: ClassVar[tuple[Place, ...]]
    """The parameters by which a pool tells one share of a job from another."""

    def __init__(self, pool: Pool, logged_in: Self | None = None) -> None:
        super().__init__(pool, logged_in)
        self.session = self._new_session()
        self._difficulty_line = self._job_line = ""
        self._subscription_id: str | None = None
        self._subscription_result: object = True
        """The pool's answer to mining.subscribe, or its prediction if that is held back."""
        self._skips_the_subscription = False

    @abstractmethod
    def _new_session(self) -> JsonLineSession: ...

    def unsubscribed_successor(self, previous: Self) -> Self:
        successor = self.successor(is_stranger=True)
        successor._skips_the_subscription = True
        successor._subscription_result = _next_subscription(
            previous._subscription_result, self._subscription_result
        )
        return successor

    def request_for(self, share: Share, digest: bytes) -> Json | None:
        return self.session.request_for(share)

    def submit(self, request: Json, share: Share, now: float) -> list[Event]:
        return self.session.submit_request(request, share, now)

    def in_upper_case(self, request: Json) -> Json:
        for place in self.hex_params:
            request = with_param(request, place, _on_digits(str.upper)(request["params"][place]))
        return request

    def pass_on(self, events: Iterable[Event], now: float) -> Iterator[Event]:
        for event in events:
            if isinstance(event, Received):
                with suppress(SourceError):  # The session is about to name a malformed line.
                    self._remember(event.shown, read_line(event.shown.encode()))
            if isinstance(event, Send):
                yield from self._send_or_hold_back(event, now)
            else:
                yield event

    def _remember(self, line: str, message: Json) -> None:
        """Keep the lines that describe the present work, for a connection that skips a request."""
        if "result" in message and str(message.get("id")) == self._subscription_id:
            self._subscription_id, self._subscription_result = None, message["result"]
        elif message.get("method") == "mining.set_difficulty":
            self._difficulty_line = line
        elif self._holds_a_job(message):
            self._job_line = line

    def _holds_a_job(self, message: Json) -> bool:
        return message.get("method") in JOB_METHODS

    def _send_or_hold_back(self, send: Send, now: float) -> Iterator[Event]:
        """Send a request or, if this connection skips it, give the session a made-up answer."""
        request, other = json.loads(send.data), self._logged_in
        method = request.get("method")
        if method == SUBSCRIBE and self._skips_the_subscription:
            granted = json.dumps(
                {"id": request["id"], "result": self._subscription_result}, default=str
            )
            events = self.session.receive(f"{granted}\n".encode(), now)
            yield from self.pass_on([each for each in events if isinstance(each, Send)], now)
        elif method == SUBSCRIBE:
            self._subscription_id = str(request["id"])
            yield send
        elif other is None or method == CONFIGURE:
            yield send
        elif method in LOGIN_METHODS:
            if self._skips_the_subscription:
                yield send
            granted = json.dumps({"id": request["id"], "result": self._login_result()})
            lines = f"{granted}\n{other._difficulty_line}\n{other._job_line}\n"
            events = self.session.receive(lines.encode(), now)
            yield from (event for event in events if isinstance(event, Job))

    def _login_result(self) -> object:
        return True
