"""The HTTP routes."""

import contextlib
import hmac
import logging
import os
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from poolclient.config.settings import HttpSettings
from poolclient.config.values import Address
from poolclient.core.errors import UsageError, cause_of
from poolclient.status.snapshot import Snapshot, State

log = logging.getLogger(__name__)

STATUS_ROUTE = "/api/v1/status"
LONGEST_BODY = 2**16


def make_app(
    snapshot: Callable[[], Snapshot], pause: Callable[[bool], None], token: Callable[[], str | None]
) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        """Whatever is not a plain read needs the token, on loopback too."""
        if (request.content_length or 0) > LONGEST_BODY:
            raise web.HTTPRequestEntityTooLarge(LONGEST_BODY, request.content_length or 0)
        if request.method not in ("GET", "HEAD"):
            if not token():
                raise web.HTTPForbidden(text="controls are off until http.token is set\n")
            offered = os.fsencode(request.headers.get("Authorization", ""))
            if not hmac.compare_digest(offered, os.fsencode(f"Bearer {token()}")):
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

    app = web.Application(middlewares=[guard], client_max_size=LONGEST_BODY)
    app.router.add_post("/api/v1/{order:pause|resume}", control)
    app.add_routes([web.get(STATUS_ROUTE, status), web.get("/healthz", health)])
    return app


class HttpServer:
    def __init__(self, snapshot: Callable[[], Snapshot], pause: Callable[[bool], None]) -> None:
        app = make_app(snapshot, pause, lambda: self._token)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
        self._token: str | None = None
        self._address: Address | None = None

    @property
    def takes_orders(self) -> bool:
        return bool(self._token and self._address)

    async def apply(self, settings: HttpSettings) -> None:
        """Raises UsageError, and then goes on as it was."""
        token, asked_before = settings.read_token(), self._address
        before = Address(*self._runner.addresses[0][:2]) if self._runner.addresses else None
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
        self._token = token

    async def close(self) -> None:
        await self._runner.cleanup()

    async def _listen(self, address: Address | None) -> None:
        if address and address == self._address:
            return
        for site in self._runner.sites:  # First, since the new address may overlap the old.
            await site.stop()
        self._address = None
        if address:
            await web.TCPSite(self._runner, address.host, address.port).start()
            self._address, bound = address, Address(*self._runner.addresses[0][:2])
            log.info("status at http://%s%s", bound, STATUS_ROUTE)
