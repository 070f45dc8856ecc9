"""Serves the HTTP API and the dashboard, and rebinds when a reload changes the address."""

import contextlib
import functools
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import cast

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from poolclient.config.owner_token import CHALLENGE_HEADER, PROOF_HEADER, TokenFile, proof
from poolclient.config.values import Address
from poolclient.engine.controls import Controls, RefusedError, explain
from poolclient.engine.reloads import Reloads
from poolclient.model.errors import UsageError, cause_of
from poolclient.model.snapshot import Snapshot
from poolclient.net.listener import Listener
from poolclient.outputs import routes
from poolclient.outputs.guard import LONGEST_BODY, Access, admit, carries
from poolclient.outputs.history import Past
from poolclient.outputs.openapi import OPENAPI_ROUTE, describe
from poolclient.settings.schema import HttpSettings
from poolclient.system.files import descriptor_limit

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 128
IDLE_SECONDS = 30
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Tell whether an aiohttp log record is about a server error, and so should be logged.

    Malformed requests and broken connections are left out, so that no client can flood the log.
    """
    theirs = HttpProcessingError | web.RequestPayloadError | ConnectionError
    return not (record.exc_info and isinstance(record.exc_info[1], theirs))


logging.getLogger("aiohttp.server").addFilter(_is_our_fault)


def make_app(
    reads: Sequence[routes.Read],
    controls: Sequence[routes.Control],
    snapshot: Callable[[], Snapshot],
    access: Callable[[], Access],
    note_owner: Callable[[], Awaitable[None]],
) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        admit(request, access())
        return await handler(request)

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)
        token, challenge = access().owner_token, request.headers.get(CHALLENGE_HEADER)
        if token and challenge and (local := request.get_extra_info("sockname")):
            response.headers[PROOF_HEADER] = proof(token, challenge, Address(*local[:2]))

    async def read(route: routes.Read, request: web.Request) -> web.Response:
        match content := route.render():
            case web.Response():
                return content
            case BaseModel():
                return web.json_response(text=content.model_dump_json())
            case dict() | list():
                return web.json_response(text=json.dumps(content))
        return web.Response(text=content, headers={"Content-Type": f"{route.gives}; charset=utf-8"})

    async def control(route: routes.Control, request: web.Request) -> web.Response:
        try:
            answer = await route.act(_read_body(route, await request.read()))
        except ValidationError as error:
            raise web.HTTPBadRequest(text=f"{explain(error)}\n") from None
        except RefusedError as error:
            raise web.HTTPConflict(text=f"{error}\n") from None
        if route.is_order and carries(request, access().owner_token):
            await note_owner()
        return web.json_response(text=(answer or snapshot()).model_dump_json())

    description = functools.cache(lambda: describe(reads, controls))
    reads = [*reads, routes.Read(OPENAPI_ROUTE, "This description.", description, routes.JSON)]
    app = web.Application(middlewares=[guard], client_max_size=LONGEST_BODY)
    app.on_response_prepare.append(add_headers)
    app.add_routes(web.get(each.path, functools.partial(read, each)) for each in reads)
    app.add_routes(web.post(each.path, functools.partial(control, each)) for each in controls)
    return app


def _read_body(route: routes.Control, body: bytes) -> BaseModel:
    may_be_empty = not (route.takes and route.needs_body)
    if may_be_empty and body.strip() in (b"", b"null"):
        body = b"{}"
    return (route.takes or routes.NoFields).model_validate_json(body)


class HttpServer:
    def __init__(
        self,
        snapshot: Callable[[], Snapshot],
        past: Callable[[], Past],
        controls: Controls,
        reloads: Reloads,
    ) -> None:
        reads = routes.reads(snapshot, past, lambda: self._as_xmrig)
        posts = routes.controls(controls, reloads, snapshot)
        app = make_app(reads, posts, snapshot, lambda: self._access, controls.note_owner)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
        self._listener = Listener(min(MOST_CONNECTIONS, descriptor_limit() // 4), IDLE_SECONDS)
        self._access, self._as_xmrig = Access(), False
        self._address: Address | None = None
        self._token_file = TokenFile() if controls.admits_owner else None

    async def apply(self, settings: HttpSettings) -> None:
        """Apply the HTTP settings, or raise UsageError and keep the old ones.

        If the default address cannot be bound, there is only a warning, and nothing is served.
        """
        owner_token = self._token_file.token if self._token_file else None
        access = Access(settings.read_token(), settings.hosts, owner_token)
        before, asked_before = self._listener.address, self._address
        if self._runner.server is None:
            await self._runner.setup()
        try:
            await self._listen(settings.listen)
        except OSError as error:
            problem = f"cannot serve status on {settings.listen}: {cause_of(error)}"
            if settings.chosen_by_user:
                with contextlib.suppress(OSError):
                    await self._listen(before)
                    self._address = asked_before
                raise UsageError(problem) from None
            log.warning("%s; mining without it (--http chooses another address)", problem)
        self._access, self._as_xmrig = access, settings.xmrig

    async def close(self) -> None:
        self._stop_listening()
        await self._runner.cleanup()

    def _stop_listening(self) -> None:
        # The file goes first, since the next daemon to bind the address writes one of that name.
        if self._token_file:
            self._token_file.remove()
        self._listener.close()
        self._address = None

    async def _listen(self, address: Address | None) -> None:
        if address and address == self._address:
            return
        # The old socket is closed first, because the new address may use the same port.
        self._stop_listening()
        if address:
            bound = await self._listener.listen(address, cast(web.Server, self._runner.server))
            self._address = address
            if self._token_file:
                self._token_file.write(bound)
            log.info(
                "status at http://%s%s and the dashboard at http://%s/",
                bound, routes.STATUS_ROUTE, bound,
            )  # fmt: skip
