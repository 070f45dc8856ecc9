"""The HTTP routes. The server and its OpenAPI description are both made from this one table."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import PurePath
from typing import Any

from aiohttp import web
from pydantic import BaseModel, ConfigDict

from poolclient.engine.controls import Controls
from poolclient.engine.orders import Pause, Resume, Targets
from poolclient.engine.reloads import Reloads
from poolclient.model.snapshot import Snapshot, State
from poolclient.model.text import printable
from poolclient.outputs import metrics, xmrig
from poolclient.outputs.history import Past

STATUS_ROUTE = "/api/v1/status"
HISTORY_ROUTE = "/api/v1/history"
HEALTH_ROUTE = "/healthz"
PAUSE_ROUTE = "/api/v1/pause"
RESUME_ROUTE = "/api/v1/resume"
POOL_ROUTE = "/api/v1/pool"
RELOAD_ROUTE = "/api/v1/reload"
RELOAD_SECONDS = 25
"""A request waits this long for its reload. The server closes a connection that idles for 30 s."""
JSON = "application/json"
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

Json = dict[str, Any] | list[Any]


class NoFields(BaseModel, extra="forbid"):
    """A control that takes no body may be sent an empty object."""


class PoolChoice(BaseModel):
    """The index of a pool in `pools`, from 0. With null, the configured order is restored."""

    model_config = ConfigDict(extra="forbid", strict=True)

    pool: int | None


class Reloaded(Snapshot, frozen=True):
    """The snapshot after a reload, with the top-level settings and tables that have `changed`."""

    changed: list[str]


@dataclass(frozen=True)
class Read:
    path: str
    summary: str
    render: Callable[[], BaseModel | Json | str | web.Response]
    gives: type[BaseModel] | str
    """The pydantic model of a JSON answer, or the media type of any other answer."""
    failure: tuple[int, str] | None = None


@dataclass(frozen=True)
class Control:
    """A POST route that carries out a command, such as a pause, and answers with the snapshot."""

    path: str
    summary: str
    act: Callable[[Any], Awaitable[Snapshot | None]]
    """It returns the answer, or None if the answer is the plain snapshot."""
    takes: type[BaseModel] | None = None
    gives: type[Snapshot] = Snapshot
    failures: Mapping[int, str] = field(default_factory=dict)
    needs_body: bool = True
    """If it is false, a request with no body has the default of each field in `takes`."""

    @property
    def is_order(self) -> bool:
        return self.takes is not None


def reads(
    snapshot: Callable[[], Snapshot], past: Callable[[], Past], as_xmrig: Callable[[], bool]
) -> list[Read]:
    def health() -> web.Response:
        now = snapshot()
        if now.state in (State.MINING, State.PAUSED):
            return web.Response(text=f"{now.state}\n")
        return web.Response(status=503, text=f"{now.state}: {now.reason}\n")

    def for_xmrig(render: Callable[[Snapshot], Json]) -> Json:
        if not as_xmrig():
            raise web.HTTPNotFound(text="xmrig's routes are off until http.xmrig is true\n")
        return render(snapshot())

    unwell, off = (503, "The state, and why it is not mining."), (404, "http.xmrig is not set.")
    return [
        Read(STATUS_ROUTE, "All that is known now.", snapshot, Snapshot),
        Read(HISTORY_ROUTE, "The last hour's rates, and the latest events.", past, Past),
        Read(HEALTH_ROUTE, "Whether it mines, or is paused.", health, "text/plain", unwell),
        Read("/metrics", "For Prometheus.", lambda: metrics.render(snapshot()), metrics.MEDIA_TYPE),
        *_dashboard(),
        *(
            Read(path, what, partial(for_xmrig, render), JSON, off)
            for path, (what, render) in xmrig.VIEWS.items()
        ),
    ]


def _dashboard() -> list[Read]:
    """Return a route for each of the dashboard's files."""

    def route(file: Traversable) -> Read:
        text, media_type = file.read_text("utf-8"), MEDIA_TYPES[PurePath(file.name).suffix]
        if file.name == "index.html":
            return Read("/", "The dashboard.", lambda: text, media_type)
        return Read(f"/{file.name}", "A part of the dashboard.", lambda: text, media_type)

    files = sorted((resources.files("poolclient.outputs") / "dashboard").iterdir(), key=str)
    return [route(file) for file in files if PurePath(file.name).suffix in MEDIA_TYPES]


def controls(orders: Controls, reloads: Reloads, snapshot: Callable[[], Snapshot]) -> list[Control]:
    async def reload(body: NoFields) -> Reloaded:
        try:
            result = await asyncio.wait_for(reloads.reload(), RELOAD_SECONDS)
        except TimeoutError:
            raise web.HTTPGatewayTimeout(
                text=f"the reload goes on after {RELOAD_SECONDS} s; the log will give its result\n"
            ) from None
        if result.error is not None:
            cause = printable(result.error, 1000)
            raise web.HTTPConflict(text=f"not reloaded, so nothing has changed: {cause}\n")
        return Reloaded(**dict(snapshot()), changed=list(result.changed))

    async def do_nothing(body: NoFields) -> None:
        pass

    cannot_follow = {409: "This rig cannot follow the order."}
    not_reloaded = {
        409: "The settings were refused, and nothing has changed.",
        504: "The reload has not finished yet. The log will give its result.",
    }
    return [
        Control(
            PAUSE_ROUTE,
            "Stop hashing, with a hold that lasts until it is ended or expires.",
            lambda pause: orders.hold(pause.name, pause.seconds),
            Pause,
            needs_body=False,
            failures={409: "There are too many holds."},
        ),
        Control(
            RESUME_ROUTE,
            "End one hold.",
            lambda resume: orders.release(resume.name),
            Resume,
            needs_body=False,
        ),
        Control(
            POOL_ROUTE,
            "Put one of the configured pools first.",
            lambda choice: orders.choose_pool(choice.pool),
            PoolChoice,
            failures=cannot_follow,
        ),
        Control(
            "/api/v1/power",
            "Set a duty or a watt target.",
            orders.set_targets,
            Targets,
            failures=cannot_follow,
        ),
        Control(
            RELOAD_ROUTE, "Read the settings again.", reload, gives=Reloaded, failures=not_reloaded
        ),
        Control("/api/v1/access", "Check the token, and change nothing.", do_nothing),
    ]
