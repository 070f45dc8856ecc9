"""The HTTP routes. The server and its OpenAPI description are both made from this one table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib import resources
from typing import Any

from aiohttp import web
from pydantic import BaseModel, ConfigDict

from poolclient.engine.controls import Controls, Targets
from poolclient.model.snapshot import Snapshot, State
from poolclient.outputs import metrics, xmrig
from poolclient.outputs.history import Past

STATUS_ROUTE = "/api/v1/status"
JSON = "application/json"


class NoFields(BaseModel, extra="forbid"):
    """A control that takes no body may be sent an empty object."""


class PoolChoice(BaseModel):
    """The index of a pool in `pools`, from 0. With null, the configured order is restored."""

    model_config = ConfigDict(extra="forbid", strict=True)

    pool: int | None


@dataclass(frozen=True)
class Read:
    path: str
    summary: str
    render: Callable[[], BaseModel | dict[str, Any] | str | web.Response]
    gives: type[BaseModel] | str
    """The pydantic model of a JSON answer, or the media type of any other answer."""
    failure: tuple[int, str] | None = None


@dataclass(frozen=True)
class Control:
    """A POST route that carries out a command, such as a pause, and answers with the snapshot."""

    path: str
    summary: str
    act: Callable[[Any], Awaitable[None]]
    takes: type[BaseModel] | None = None


def reads(
    snapshot: Callable[[], Snapshot], past: Callable[[], Past], as_xmrig: Callable[[], bool]
) -> list[Read]:
    def health() -> web.Response:
        now = snapshot()
        if now.state in (State.MINING, State.PAUSED):
            return web.Response(text=f"{now.state}\n")
        return web.Response(status=503, text=f"{now.state}: {now.reason}\n")

    def summary() -> dict[str, Any]:
        if not as_xmrig():
            raise web.HTTPNotFound(text="xmrig's routes are off until http.xmrig is true\n")
        return xmrig.summary(snapshot())

    def page(path: str, file: str, what: str, media_type: str) -> Read:
        text = (resources.files("poolclient.outputs") / "dashboard" / file).read_text("utf-8")
        return Read(path, what, lambda: text, media_type)

    unwell, off = (503, "The state, and why it is not mining."), (404, "http.xmrig is not set.")
    return [
        Read(STATUS_ROUTE, "All that is known now.", snapshot, Snapshot),
        Read("/api/v1/history", "The last hour's rates, and the latest events.", past, Past),
        Read("/healthz", "Whether it mines, or is paused.", health, "text/plain", unwell),
        Read("/metrics", "For Prometheus.", lambda: metrics.render(snapshot()), metrics.MEDIA_TYPE),
        page("/", "index.html", "The dashboard.", "text/html"),
        page("/dashboard.css", "dashboard.css", "The dashboard's style.", "text/css"),
        page("/dashboard.js", "dashboard.js", "The dashboard's script.", "text/javascript"),
        page("/chart.js", "chart.js", "The dashboard's chart.", "text/javascript"),
        *(Read(path, "As xmrig's summary.", summary, JSON, off) for path in xmrig.ROUTES),
    ]


def controls(orders: Controls) -> list[Control]:
    return [
        Control("/api/v1/pause", "Stop hashing.", lambda _: orders.pause(True)),
        Control("/api/v1/resume", "End the operator's pause.", lambda _: orders.pause(False)),
        Control(
            "/api/v1/pool",
            "Put one of the configured pools first.",
            lambda choice: orders.choose_pool(choice.pool),
            PoolChoice,
        ),
        Control("/api/v1/power", "Set a duty or a watt target.", orders.set_targets, Targets),
    ]
