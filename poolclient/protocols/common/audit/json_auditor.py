"""Audits the protocols that exchange JSON lines."""

import json
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, ClassVar, Self

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.net.errors import SourceError
from poolclient.protocols.common.audit.auditor import Auditor
from poolclient.protocols.common.audit.bad_shares import UNKNOWN_JOB_ID, Recipe, with_low_nonces
from poolclient.protocols.common.json_lines import JOB_METHODS, Json, JsonLineSession, read_line
from poolclient.protocols.common.session import Event, Received, Send

LOGIN_METHODS = ("mining.authorize", "login", "eth_submitLogin")
SENT_BEFORE_A_LOGIN = ("mining.subscribe", "mining.configure")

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


def unknown_job(place: Place) -> Recipe[Json]:
    def invent(job_id: str | int) -> str | int:
        """Return an id of the same type and no shorter, so that only its value is wrong."""
        if isinstance(job_id, int):
            return UNKNOWN_JOB_ID
        return _on_digits(lambda digits: f"{UNKNOWN_JOB_ID:x}".ljust(len(digits), "7"))(job_id)

    return Recipe("a share for a job id that it never gave", edit=editing(place, invent))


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


class JsonAuditor(Auditor[Json]):
    session: JsonLineSession
    has_hex = True
    hex_params: ClassVar[tuple[Place, ...]]
    """The parameters by which a pool tells one share of a job from another."""

    def __init__(self, pool: Pool, logged_in: Self | None = None) -> None:
        super().__init__(pool, logged_in)
        self.session = self._new_session()
        self._difficulty_line = self._job_line = ""

    @abstractmethod
    def _new_session(self) -> JsonLineSession: ...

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
            if self._logged_in and isinstance(event, Send):
                yield from self._without_a_login(event, self._logged_in, now)
            else:
                yield event

    def _remember(self, line: str, message: Json) -> None:
        """Keep the lines that describe the present job, for a connection that has no login."""
        if message.get("method") == "mining.set_difficulty":
            self._difficulty_line = line
        elif self._holds_a_job(message):
            self._job_line = line

    def _holds_a_job(self, message: Json) -> bool:
        return message.get("method") in JOB_METHODS

    def _without_a_login(self, send: Send, other: Self, now: float) -> Iterator[Event]:
        """Hold back the login, and let the session believe that it was granted with a job."""
        request = json.loads(send.data)
        if request.get("method") in SENT_BEFORE_A_LOGIN:
            yield send
        elif request.get("method") in LOGIN_METHODS:
            granted = json.dumps({"id": request["id"], "result": self._login_result()})
            lines = f"{granted}\n{other._difficulty_line}\n{other._job_line}\n"
            events = self.session.receive(lines.encode(), now)
            yield from (event for event in events if isinstance(event, Job))

    def _login_result(self) -> object:
        return True
