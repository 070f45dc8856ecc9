"""The framing that most pool protocols share: one JSON-RPC message on each line."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, ClassVar

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Outcome, Share, ShareStatus
from poolclient.model.token_bucket import TokenBucket
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.net.json_text import read_json
from poolclient.protocols.common.pool_kinds import PoolKind, kind_of_answer, kind_of_job
from poolclient.protocols.common.reconnect import read_reconnect
from poolclient.protocols.common.session import (
    LONGEST_MESSAGE,
    Event,
    Phase,
    Received,
    Send,
    Session,
)

LINES_PER_SECOND, LINES_AT_ONCE = 100, 1000
"""The rate limit and burst size for lines from a pool. Answers to shares are not counted."""
JOB_METHODS = ("mining.notify", "job")

Json = dict[str, Any]


def send_json(message: Json, shown: Json | None = None) -> Send:
    """Frame a message. If it holds a password, pass a masked copy as `shown` for protocol dumps."""
    text = json.dumps(message, default=str)
    return Send(text.encode() + b"\n", json.dumps(shown, default=str) if shown else text)


def _exact(text: str) -> Decimal | float:
    """Parse a JSON number as a Decimal, so that a difficulty such as 0.02 stays exact.

    An extreme number such as 1e-999999999 becomes a float, because exact arithmetic on it would
    take hours.
    """
    is_modest = re.fullmatch(r"[-.\d]{1,100}([eE][-+]?\d{1,3})?", text)
    return Decimal(text) if is_modest else float(text)


def read_line(line: bytes) -> dict[str, Any]:
    text = line.decode(errors="replace")
    try:
        message = read_json(text, parse_float=_exact)
    except ValueError:
        message = None
    if text.startswith("HTTP/"):
        raise SourceError("it speaks HTTP; a node's URL begins with http://")
    if not isinstance(message, dict):
        raise SourceError(f"it sent a line that is not a JSON object: {text.strip()}")
    return message


def _method_of(message: Json) -> object:
    """Return the method of a call, or None for an answer, even an answer that names a method."""
    is_answer = "result" in message or message.get("error") is not None
    return None if is_answer and message.get("params") is None else message.get("method")


class JsonLineSession(Session):
    kind: ClassVar[PoolKind | None] = None
    """The kind of pool expected. If it is set, an error names a pool of any other kind."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._unfinished_line = bytearray()
        self._bucket = TokenBucket(LINES_PER_SECOND, LINES_AT_ONCE)
        self._awaited_keepalive: str | None = None

    @abstractmethod
    def _call(self, call: Json, now: float) -> list[Event]:
        """Handle a request or notification from the pool. Its id may equal one of our own ids."""

    @abstractmethod
    def _answer(self, number: str, answer: Json) -> list[Event]:
        """Handle a reply to any request but a share. Ignore a reply that matches no request."""

    @abstractmethod
    def _next_job(self) -> Job | None:
        """Return the job to move to, if there is a new one."""

    @abstractmethod
    def _verdict(self, answer: Json) -> tuple[ShareStatus, str]:
        """Return the share status and the reason from the pool's answer to a share."""

    @abstractmethod
    def _keepalive_request(self) -> Json: ...

    def _learn_from(self, outcome: Outcome) -> list[Event]:
        """Adjust the session after a share's outcome, and return any events that result."""
        return []

    def receive(self, data: bytes, now: float) -> Iterator[Event]:
        *line_ends, rest = data.split(b"\n")
        for end in line_ends:
            self._extend_line(end)
            line, self._unfinished_line = bytes(self._unfinished_line), bytearray()
            if line.strip():
                yield Received(line.decode(errors="replace").strip())
                yield from self._handle_or_name_the_pool(read_line(line), now)
        self._extend_line(rest)

    def request_for(self, share: Share) -> Json | None:
        """Return the request that would submit a share, or None if the share's job has ended."""
        submission = self._submission(0, share)
        return json.loads(submission.data) if submission else None

    def submit_request(self, request: Json, share: Share, now: float) -> list[Event]:
        """Send a request with no check, and take its answer as the verdict on `share`."""
        number = next(self._numbers)
        self._awaited[str(number)] = share, now
        return [send_json(request | {"id": number})]

    def _extend_line(self, piece: bytes) -> None:
        if len(self._unfinished_line) + len(piece) > LONGEST_MESSAGE:
            raise SourceError("it sent a line longer than 1 MiB")
        self._unfinished_line += piece

    def _keepalive(self) -> Send:
        request = self._keepalive_request()
        self._awaited_keepalive = str(request["id"])
        return send_json(request)

    def _handle_or_name_the_pool(self, message: Json, now: float) -> list[Event]:
        """Process a message. If another kind of pool sent it, raise a SourceError that says so.

        In Bitcoin's Stratum, an error only gains a hint, because its words and its type are part of
        the released interface.
        """
        only_hints = self.kind is PoolKind.BITCOIN
        other = self._other_kind_in(message)
        if other and _method_of(message) and self._refuses_jobs_of(other):
            # Such a job is not even read, because some would pass for one of our own.
            raise MisconfiguredError(f"its jobs are not for {self._pool.algorithm}; {other.hint}")
        try:
            return self._handle(message, now)
        except SourceError as error:
            if not (other and (hint := self._hint_at(other))):
                raise
            is_refusal = message.get("error") is not None
            words = str(error) if only_hints or is_refusal else "its handshake is of another kind"
            separator = " " if words.endswith("?") else "; "
            raise SourceError(words + separator + hint) from None

    def _other_kind_in(self, message: Json) -> PoolKind | None:
        """Return the kind of pool that a message points to, unless it is the expected one."""
        method, found = _method_of(message), None
        if self.kind and method == "mining.notify":
            found = kind_of_job(message.get("params"))
        elif self.kind and method is None and self._phase is Phase.LOGGING_IN:
            found = kind_of_answer(message, self.kind)
        return None if found is self.kind else found

    def _refuses_jobs_of(self, other: PoolKind) -> bool:
        return self.kind is not PoolKind.BITCOIN

    def _hint_at(self, other: PoolKind) -> str | None:
        return other.hint

    def _handle(self, message: Json, now: float) -> list[Event]:
        """Process one message from the pool, and return the events that it causes."""
        message_id = message.get("id")
        number = str(message_id) if isinstance(message_id, int | str) else ""
        method = _method_of(message)
        if method is None and number in self._awaited:
            outcome = self._record_verdict(number, *self._verdict(message), now)
            return [outcome, *self._learn_from(outcome)]
        if not self._bucket.take(now):
            raise SourceError(f"it sends more than {LINES_PER_SECOND} jobs or other lines a second")
        if method == "client.reconnect":
            raise read_reconnect(message.get("params"), self._pool)
        events = self._answer(number, message) if method is None else self._call(message, now)
        if method in JOB_METHODS:  # A pool that sends only pings counts as silent.
            self._last_heard_at = now
        if method is None and number == self._awaited_keepalive and message.get("error") is None:
            self._last_heard_at, self._awaited_keepalive = now, None
        if self._phase is not Phase.LOGGING_IN and (job := self._next_job()):
            self._phase = Phase.MINING
            events.append(job)
        return events
