"""Watches the list of problems, and delivers each notice that is due, in order."""

import asyncio
import logging
import socket
import time
from collections.abc import Callable
from typing import NoReturn

from poolclient.model.snapshot import Snapshot
from poolclient.outputs.notices import services, webhook
from poolclient.outputs.notices.errors import DeliveryError
from poolclient.outputs.notices.notice import Notice
from poolclient.outputs.notices.policy import NoticePolicy
from poolclient.settings.notify import NoticeUrl
from poolclient.tasks import end_all, keep_running

log = logging.getLogger(__name__)

LOOK_SECONDS = 1
RETRY_SECONDS = 5, 30, 120, 300


async def deliver(url: NoticeUrl, notice: Notice) -> None:
    """Make one attempt to deliver a notice, or raise DeliveryError."""
    if url.is_webhook:
        await webhook.post(url.secret, notice)
    else:
        await services.send(url, notice)


async def check_url(url: NoticeUrl) -> None:
    """Raise UsageError if no notice could ever be sent to this URL."""
    if not url.is_webhook:
        await services.check_url(url)


async def try_notice(url: NoticeUrl, name: str) -> str:
    """Send a test notice, and return the result for `check`. Raises FatalError."""
    await check_url(url)
    await deliver(url, Notice(name, socket.gethostname()))
    return "it took a test notice"


class Notifier:
    def __init__(self, snapshot: Callable[[], Snapshot]) -> None:
        self._snapshot, self._after = snapshot, 0.0
        self._tasks: dict[NoticeUrl, asyncio.Task[NoReturn]] = {}
        """Maps the configured URL to the task that serves it. It is empty with no URL."""

    async def check(self, url: NoticeUrl | None) -> None:
        if url and url not in self._tasks:
            await check_url(url)

    async def use(self, url: NoticeUrl | None, after: float = 0) -> None:
        """Send notices to this URL from now on. A new URL is told afresh of what is wrong."""
        self._after = after
        if url in self._tasks:
            return
        await end_all(self._tasks.values())
        self._tasks = {}
        if url:
            policy = NoticePolicy(socket.gethostname())
            watching = keep_running("the notices", lambda: self._watch(url, policy))
            self._tasks[url] = asyncio.create_task(watching)

    async def _watch(self, url: NoticeUrl, policy: NoticePolicy) -> NoReturn:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if notice := policy.take_notice(self._snapshot(), self._after, time.monotonic()):
                await _deliver_with_retries(url, notice)


async def _deliver_with_retries(url: NoticeUrl, notice: Notice) -> None:
    for wait in (*RETRY_SECONDS, None):
        try:
            await deliver(url, notice)
        except DeliveryError as error:
            if wait is None or not error.may_pass:
                log.warning("%s: the notice is given up: %s", url, error)
                return
            log.warning("%s: the notice did not arrive: %s; next try in %d s", url, error, wait)
            await asyncio.sleep(wait)
        else:
            log.info("%s: sent the notice '%s'", url, notice.title)
            return
