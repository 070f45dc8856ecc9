"""Sends notices to ntfy, Telegram, mail and the other services that apprise knows.

apprise blocks, cannot be cancelled, and writes URLs into its log. So each call gets a process of
its own, which can be killed, and which says nothing but its answer.
"""

import asyncio
import contextlib
import importlib.util
import json
import os
import sys
from collections.abc import AsyncIterator
from typing import Any

from poolclient.model.errors import UsageError, cause_of
from poolclient.outputs.notices.errors import DeliveryError
from poolclient.outputs.notices.notice import Notice
from poolclient.settings.notify import NoticeUrl
from poolclient.system.processes import connected_pair, start_child

TIMEOUT_SECONDS = 30
CHILD = "poolclient.outputs.notices.apprise_process"


async def check_url(url: NoticeUrl) -> None:
    """Raise UsageError if apprise is missing or cannot use the URL. Nothing is sent."""
    if importlib.util.find_spec("apprise") is None:
        raise UsageError(
            f"notices to {url.scheme}:// need apprise: install poolclient with its extra, as "
            "'poolclient[notify]', or give an https:// webhook"
        )
    with contextlib.suppress(DeliveryError):  # A busy machine must still start mining.
        if not (await _ask_apprise(url=url.secret))["is_valid"]:
            raise UsageError(
                f"apprise cannot use this {url.scheme}:// URL for notices: it does not know the "
                "service, or a part of the URL is missing or wrong"
            )


async def send(url: NoticeUrl, notice: Notice) -> None:
    """Send a notice, or raise DeliveryError."""
    kind = {"problem": "warning", "ended": "success", "test": "info"}[notice.event]
    message = {"title": notice.title, "body": notice.text, "notify_type": kind}
    answer = await _ask_apprise(url=url.secret, message=message)
    if answer["is_sent"]:
        return
    if answer["http_status"]:
        raise DeliveryError.of_status(answer["http_status"])
    raise DeliveryError("apprise could not reach it, or was refused; check the host and the login")


async def _ask_apprise(**request: object) -> Any:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS), _process() as (reader, writer):
            writer.write(json.dumps(request).encode() + b"\n")
            return json.loads(await reader.readline())
    except TimeoutError:
        raise DeliveryError(f"it did not answer in {TIMEOUT_SECONDS} s") from None
    except OSError as error:
        raise DeliveryError(f"apprise cannot be run: {cause_of(error)}") from None
    except ValueError:
        raise DeliveryError("apprise ended without an answer") from None


@contextlib.asynccontextmanager
async def _process() -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    ours, theirs = connected_pair()
    with theirs:
        reader, writer = await asyncio.open_connection(sock=ours)
        with contextlib.closing(writer):
            process = await start_child(CHILD, environment, theirs)
            theirs.close()
            try:
                yield reader, writer
            finally:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
