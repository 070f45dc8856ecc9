"""JSON-RPC over HTTP, as Bitcoin's node and its descendants speak it.

Each call has a connection of its own, so a long poll never holds up a block.
"""

import base64
import json
import logging
from collections.abc import Mapping
from typing import Any

import aiohttp

from poolclient.config.pool import Pool
from poolclient.core.errors import cause_of
from poolclient.sources.answers import read_json
from poolclient.sources.source import SourceError
from poolclient.sources.transport import (
    CONNECT_SECONDS,
    REPLY_SECONDS,
    describe,
    http_connector,
    proxy_errors,
)

wire = logging.getLogger("poolclient.wire")

LONGEST_REPLY = 2**26
LONGEST_DUMP = 4000
NO_SUCH_METHOD = -32601
STARTING = -28
NOT_READY = {
    -9: "the node has no peer",
    -10: "the node is still syncing",
    -13: "the node's wallet is locked",
    STARTING: "the node is starting",
    -100: "the node's wallet is locked",
}


class NodeDownError(SourceError):
    """Nothing listens at the node's port, so it will have forgotten the work that it gave."""


class RpcError(SourceError):
    """The node understood the call and answered with an error."""

    def __init__(self, method: str, error: object, meanings: Mapping[int, str]) -> None:
        fields = error if isinstance(error, dict) else {"message": error}
        self.method = method
        self.code = code if isinstance(code := fields.get("code"), int) else None
        meaning = meanings.get(self.code or 0, f"{method} failed")
        super().__init__(f"{meaning}: {fields.get('message')} (code {self.code})")


class Rpc:
    not_ready: Mapping[int, str] = NOT_READY
    default_path = ""
    login_advice = "check the user and password, or the cookie"

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def call(
        self, method: str, *params: object, patience: float | None = REPLY_SECONDS
    ) -> object:
        request = json.dumps(self._request(method, params))
        self._dump(">", request)
        status, body = await self._post(request, patience)
        if status == 401:
            raise SourceError(f"the node refused the login: {self.login_advice}")
        if status == 403:
            raise SourceError("the node refuses this address: check its rpcallowip")
        text = body.decode(errors="replace")
        self._dump("<", text)
        try:
            answer = read_json(text)  # Errors come with any HTTP status.
            error, result = answer.get("error"), answer.get("result")
        except (ValueError, AttributeError):
            raise SourceError(f"its answer is not JSON-RPC: HTTP {status} {text[:100]}") from None
        if error is not None:
            raise RpcError(method, error, self.not_ready)
        return result

    async def optional(self, method: str, *params: object) -> object:
        """None if the node lacks the method, or has it in another form."""
        try:
            return await self.call(method, *params)
        except RpcError as error:
            if error.code in self.not_ready:
                raise
            return None

    def _request(self, method: str, params: tuple[object, ...]) -> dict[str, object]:
        return {"id": 1, "method": method, "params": params}

    def _login(self) -> dict[str, Any]:
        """As arguments of the HTTP session."""
        return {"headers": {"Authorization": self._authorization()}}

    async def _exchange(self, request: str, patience: float | None) -> tuple[int, bytes]:
        url, login = self._pool.url, self._login()
        async with (
            aiohttp.ClientSession(connector=http_connector(self._pool), **login) as session,
            session.post(
                f"{url}{url.path or self.default_path}",
                data=request,
                headers={"Content-Type": "application/json"},
                timeout=aiohttp.ClientTimeout(total=patience, connect=CONNECT_SECONDS),
                allow_redirects=False,
            ) as response,
        ):
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if max(len(body), response.content_length or 0) > LONGEST_REPLY:
                    raise SourceError("its answer is longer than 64 MiB")
            return response.status, bytes(body)

    async def _post(self, request: str, patience: float | None) -> tuple[int, bytes]:
        try:
            with proxy_errors(self._pool):
                return await self._exchange(request, patience)
        except OSError as error:
            cause = error.__cause__ if isinstance(error.__cause__, OSError) else error
            kind = NodeDownError if isinstance(cause, ConnectionRefusedError) else SourceError
            raise kind(describe(cause)) from None
        except (aiohttp.ClientError, ValueError) as error:
            raise SourceError(
                f"no HTTP answer ({type(error).__name__}); is it an RPC port?"
            ) from None

    def _authorization(self) -> str:
        pool = self._pool
        login = f"{pool.user}:{pool.password}".encode(errors="surrogateescape")
        if pool.cookie_file:  # Read each time: a node writes a new one whenever it starts.
            try:
                with pool.cookie_file.open("rb") as file:
                    login = file.readline(4096).strip()
            except OSError as error:
                problem = f"cannot read the cookie {pool.cookie_file}: {cause_of(error)}"
                raise SourceError(f"{problem}; is the node running?") from None
        return f"Basic {base64.b64encode(login).decode()}"

    def _dump(self, direction: str, text: str) -> None:
        if wire.isEnabledFor(logging.DEBUG):
            quoted = self._pool.quote(text.strip(), LONGEST_DUMP)
            wire.debug("%s %s %s", self._pool.url.address, direction, quoted)
