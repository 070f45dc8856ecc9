"""The HTTP routes."""

import contextlib
import hmac
import logging
import os
from collections.abc import AsyncIterator, Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from poolclient.config.settings import HttpSettings
from poolclient.config.values import Address
from poolclient.core.errors import UsageError, cause_of
from poolclient.status.snapshot import Snapshot, State

log = logging.getLogger(__name__)

STATUS_ROUTE = "/api/v1/status"


def make_app(
    snapshot: Callable[[], Snapshot], pause: Callable[[bool], None], token: str | None
) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        """Whatever is not a plain read needs the token, on loopback too."""
        if request.method not in ("GET", "HEAD"):
            if not token:
                raise web.HTTPForbidden(text="controls are off until http.token is set\n")
            offered = os.fsencode(request.headers.get("Authorization", ""))
            if not hmac.compare_digest(offered, os.fsencode(f"Bearer {token}")):
                challenge = {"WWW-Authenticate": "Bearer"}
                raise web.HTTPUnauthorized(
                    text="the token is wrong or missing\n", headers=challenge
                )
        return await handler(request)

    async def control(request: web.Request) -> web.Response:
        pause(request.match_info["order"] == "pause")
        return await status(request)

    async def status(request: web.Request) -> web.Response:
        return web.json_response(text=snapshot().model_dump_json())

    async def health(request: web.Request) -> web.Response:
        now = snapshot()
        if now.state in (State.MINING, State.PAUSED):
            return web.Response(text=f"{now.state}\n")
        return web.Response(status=503, text=f"{now.state}: {now.reason}\n")

    app = web.Application(middlewares=[guard])
    app.router.add_post("/api/v1/{order:pause|resume}", control)
    app.add_routes([web.get(STATUS_ROUTE, status), web.get("/healthz", health)])
    return app


@contextlib.asynccontextmanager
async def serve_http(
    settings: HttpSettings, snapshot: Callable[[], Snapshot], pause: Callable[[bool], None]
) -> AsyncIterator[None]:
    app = make_app(snapshot, pause, settings.read_token())
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        if address := settings.listen:
            try:
                await web.TCPSite(runner, address.host, address.port).start()
                log.info("status at http://%s%s", Address(*runner.addresses[0][:2]), STATUS_ROUTE)
            except OSError as error:
                problem = f"cannot serve status on {address}: {cause_of(error)}"
                if settings.chosen_by_user:
                    raise UsageError(problem) from None
                log.warning("%s; mining without it (--http chooses another address)", problem)
        yield
    finally:
        await runner.cleanup()
