"""HTTP requests to a node, and JSON-RPC over them as Bitcoin's node and its descendants speak it.

Each call has a connection of its own, so a slow call never delays the submission of a block.

A gateway or a proxy may answer in the node's place, and often does so in JSON. An answer counts as
the node's only if it has a `result` and HTTP status 200, or an `error` and a status that nodes use.
"""

import base64
import json
import logging
import ssl
from collections.abc import Mapping
from typing import Any

import aiohttp

from poolclient.config.pool import Pool
from poolclient.model.errors import cause_of
from poolclient.net.errors import CONNECTION_BROKEN, SourceError
from poolclient.net.json_text import read_json
from poolclient.net.transport import (
    CONNECT_SECONDS,
    REPLY_SECONDS,
    describe,
    http_connector,
    proxy_errors,
)

wire = logging.getLogger("poolclient.wire")

REQUEST_ID = 1
LONGEST_REPLY = 2**26
LONGEST_DUMP, LONGEST_EXCERPT = 4000, 100
ERROR_STATUSES = (200, 400, 404, 500)
NO_SUCH_METHOD = -32601
STARTING = -28
NOT_READY = {
    -9: "the node has no peer",
    -10: "the node is still syncing",
    -13: "the node's wallet is locked",
    STARTING: "the node is starting",
    -100: "the node's wallet is locked",
}
NOT_FOUND = (-1, -2, -5, -8, NO_SUCH_METHOD)
"""The codes with which nodes say that they have no such block, height or method."""


class NodeDownError(SourceError):
    """Nothing listens at the node's port, so the node has stopped and lost the work it gave out."""


class RpcError(SourceError):
    """The node understood the call and answered with an error."""

    def __init__(self, method: str, error: object, meanings: Mapping[int, str]) -> None:
        fields = error if isinstance(error, dict) else {"message": error}
        self.method = method
        self.code = code if type(code := fields.get("code")) is int else None
        meaning = meanings.get(self.code or 0, f"{method} failed")
        super().__init__(f"{meaning}: {fields.get('message')} (code {self.code})")


def advice_without_http(pool: Pool) -> str:
    """Suggest which URL to use when the port in a node's URL turns out not to speak HTTP."""
    address = pool.url.address
    if pool.url.tls:
        return (
            f"is it an RPC port with TLS? For one without, write http://{address}, "
            f"and for a pool, stratum+ssl://{address} or stratum+tcp://{address}"
        )
    return f"is it an RPC port? For a pool, write stratum+tcp://{address}"


class HttpClient:
    """An HTTP client for one node, which is the base of a client for the node's API."""

    login_advice = "check the user and password, or the cookie"
    address_advice = "check its rpcallowip"
    needs_a_login = True
    """If this is False, a login is sent only if the operator gave a user, for a gateway."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._has_spoken_http = False

    def _login(self) -> dict[str, Any]:
        """Return the keyword arguments that make an aiohttp session authenticate to the node."""
        if not (self.needs_a_login or self._pool.user):
            return {}
        return {"headers": {"Authorization": self._authorization()}}

    async def _exchange(
        self, path: str, request: str | None, seconds: float | None
    ) -> tuple[int, bytes]:
        """Make a request on a new connection, and return the HTTP status and the body."""
        url, login = self._pool.url, self._login()
        async with (
            aiohttp.ClientSession(connector=http_connector(self._pool), **login) as session,
            session.request(
                "GET" if request is None else "POST",
                f"{url}{path}",
                data=request,
                headers={"Content-Type": "application/json"},
                timeout=aiohttp.ClientTimeout(total=seconds, connect=CONNECT_SECONDS),
                allow_redirects=False,
            ) as response,
        ):
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if max(len(body), response.content_length or 0) > LONGEST_REPLY:
                    raise SourceError("its answer is longer than 64 MiB")
            return response.status, bytes(body)

    async def _send(
        self, path: str, request: str | None, seconds: float | None = REPLY_SECONDS
    ) -> tuple[int, bytes]:
        """POST a request, or GET if it is None. Return the status and body. Raises SourceError."""
        try:
            with proxy_errors(self._pool):
                return await self._exchange(path, request, seconds)
        except OSError as error:
            cause = error.__cause__ if isinstance(error.__cause__, OSError) else error
            if isinstance(cause, ConnectionRefusedError):
                raise NodeDownError(describe(cause)) from None
            if isinstance(cause, CONNECTION_BROKEN) or type(cause) is ssl.SSLError:
                raise self._no_http(describe(cause)) from None
            raise SourceError(describe(cause)) from None
        except (aiohttp.ClientError, ValueError) as error:
            raise self._no_http(f"no HTTP answer ({type(error).__name__})") from None

    def _text_of(self, status: int, body: bytes) -> str:
        """Return an answer's text. Raises SourceError if its status says that we are shut out."""
        self._has_spoken_http = True
        if status == 401:
            raise SourceError(f"the node refused the login: {self.login_advice}")
        if status == 403:
            raise SourceError(f"the node refuses this address: {self.address_advice}")
        text = body.decode(errors="replace")
        self._dump("<", text)
        return text

    def _excerpt(self, text: str) -> str:
        return self._pool.mask(text)[:LONGEST_EXCERPT]

    def _no_http(self, what_happened: str) -> SourceError:
        """Make the error for a non-HTTP reply, with advice if the port has never spoken HTTP."""
        if self._has_spoken_http:
            return SourceError(what_happened)
        return SourceError(f"{what_happened}; {advice_without_http(self._pool)}")

    def _authorization(self) -> str:
        try:
            login = self._pool.rpc_login()
        except OSError as error:
            problem = f"cannot read the cookie {self._pool.cookie_file}: {cause_of(error)}"
            raise SourceError(f"{problem}; is the node running?") from None
        return f"Basic {base64.b64encode(login).decode()}"

    def _dump(self, direction: str, text: str) -> None:
        if wire.isEnabledFor(logging.DEBUG):
            quoted = self._pool.quote(text.strip(), LONGEST_DUMP)
            wire.debug("%s %s %s", self._pool.url.address, direction, quoted)


class Rpc(HttpClient):
    """A JSON-RPC client for one node."""

    not_ready: Mapping[int, str] = NOT_READY
    default_path = ""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._echoes_ids = False

    async def call(
        self, method: str, *params: object, seconds: float | None = REPLY_SECONDS
    ) -> object:
        """Call a method, and return its result. `seconds` is the timeout, or None for no timeout.

        Raises RpcError if the node answers with an error, and SourceError for any other failure.
        """
        request = json.dumps(self._request(method, params))
        self._dump(">", request)
        status, body = await self._post(request, seconds)
        text = self._text_of(status, body)
        try:
            answer = read_json(text)
        except ValueError:
            answer = None
        answer_id = answer.get("id") if isinstance(answer, dict) else None
        if str(answer_id) == str(REQUEST_ID):
            self._echoes_ids = True
        elif answer_id is not None and self._echoes_ids:
            answer = None  # This node echoes ids, so an answer with another id is not ours.
        match answer:
            case {"error": error} if error is not None:
                if status in ERROR_STATUSES:
                    raise RpcError(method, error, self.not_ready)
            case {"result": result} if status == 200:
                return result
        raise SourceError(f"its answer is not JSON-RPC: HTTP {status} {self._excerpt(text)}")

    async def look_up(self, method: str, *params: object) -> object:
        """Call a method, and return None if the node has no such block, height or method."""
        try:
            return await self.call(method, *params)
        except RpcError as error:
            if error.code in NOT_FOUND:
                return None
            raise

    async def optional(self, method: str, *params: object) -> object:
        """Call a method that the node may lack, or may have with other parameters.

        An RPC error gives None, unless it says that the node is not ready, in which case it is
        raised.
        """
        try:
            return await self.call(method, *params)
        except RpcError as error:
            if error.code in self.not_ready:
                raise
            return None

    def _request(self, method: str, params: tuple[object, ...]) -> dict[str, object]:
        return {"id": REQUEST_ID, "method": method, "params": params}

    async def _post(self, request: str, seconds: float | None) -> tuple[int, bytes]:
        return await self._send(self._pool.url.path or self.default_path, request, seconds)
