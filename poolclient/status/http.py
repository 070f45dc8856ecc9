"""The HTTP routes."""

import contextlib
import logging
from collections.abc import AsyncIterator, Callable

from aiohttp import web

from poolclient.config.settings import HttpSettings
from poolclient.config.values import Address
from poolclient.core.errors import UsageError, cause_of
from poolclient.status.snapshot import Snapshot, State

log = logging.getLogger(__name__)

STATUS_ROUTE = "/api/v1/status"


def make_app(snapshot: Callable[[], Snapshot]) -> web.Application:
    async def status(request: web.Request) -> web.Response:
        return web.json_response(text=snapshot().model_dump_json())

    async def health(request: web.Request) -> web.Response:
        now = snapshot()
        if now.state is State.MINING:
            return web.Response(text="mining\n")
        return web.Response(status=503, text=f"{now.state}: {now.reason}\n")

    app = web.Application()
    app.add_routes([web.get(STATUS_ROUTE, status), web.get("/healthz", health)])
    return app


@contextlib.asynccontextmanager
async def serve_http(
    settings: HttpSettings, snapshot: Callable[[], Snapshot]
) -> AsyncIterator[None]:
    runner = web.AppRunner(make_app(snapshot), access_log=None, shutdown_timeout=0.5)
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
