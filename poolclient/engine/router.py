"""Routes each device to a pool, and each share back to the pool whose job it solves.

A pool is connected while some device mines it, is waiting for its first job, or may fail back to
it. A pool that no device needs any more stays connected for a moment, so that it can answer the
last shares.
"""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn, cast

from poolclient.config.pool import Pool
from poolclient.engine.link import Link
from poolclient.engine.route import Route
from poolclient.events import (
    DeviceReport,
    Event,
    JobExhausted,
    JobStarted,
    PoolReport,
    PoolsChanged,
    Publish,
    ShareFound,
)
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import UsageError
from poolclient.model.job import Job, Outcome, Share, ShareStatus
from poolclient.model.states import PoolState
from poolclient.tasks import first_to_fail

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
LINGER_SECONDS, LONGEST_LINGER = 2, 10
REMEMBERED_POOLS = 32
"""This many pools that reloads have removed keep their health records, in case they return."""


class Router:
    def __init__(self, publish: Publish, hashrate_at: Callable[[int], float]) -> None:
        """`hashrate_at` maps a pool's number to the hashrate of the devices that mine it.

        Some protocols report that hashrate to the pool.
        """
        self._publish, self._hashrate_at = publish, hashrate_at
        self._numbers = itertools.count()
        self._links: list[Link] = []
        self._removed: list[Link] = []
        self._routes: dict[int, Route] = {}
        self._chosen: Link | None = None
        self._unwanted_since: dict[Link, float] = {}
        self._has_mined = False
        self._changed = asyncio.Event()
        self._inbox: asyncio.Queue[ShareFound | JobExhausted | DeviceReport] = asyncio.Queue()

    @property
    def awaited(self) -> int:
        """The number of shares with no outcome yet, plus device events not yet handled."""
        sent = sum(link.source.awaited for link in self._links + self._removed)
        return sent + self._inbox.qsize()

    @property
    def reports(self) -> tuple[PoolReport, ...]:
        return tuple(map(self._report_of, self._links))

    def use(self, pools: Sequence[Pool], devices: Sequence[DeviceInfo]) -> None:
        """Route these devices to these pools from now on. Unchanged pools stay connected."""
        before = self._removed + self._links
        self._links = self._links_for(list(dict.fromkeys(pools)), before)
        left_over = [link for link in before if link not in self._links]
        spare = [link for link in left_over if not (link.task or link.source.awaited)]
        forgotten = spare[:-REMEMBERED_POOLS]
        self._removed = [link for link in left_over if link not in forgotten]
        kept = {route.device: route for route in self._routes.values()}
        self._routes = {device.number: kept.get(device) or Route(device) for device in devices}
        self._reroute()

    def prefer(self, pool: Pool | None) -> None:
        """Give this pool top priority, with no failback delay, for every device that it allows.

        None restores the configured order.
        """
        link = next((link for link in self._links if link.pool == pool), None)
        if link and link is not self._chosen:
            log.info("%s: chosen by the operator", link.pool.url.address)
            link.failback_delay = 0
        elif self._chosen and not link:
            log.info("the pools are back in their configured order")
        self._chosen = link
        self._reroute()
        self._changed.set()

    def handle(self, event: Event) -> None:
        """Queue the devices' events, so that no protocol code runs in a device's task."""
        if isinstance(event, ShareFound | JobExhausted | DeviceReport):
            self._inbox.put_nowait(event)

    def submit(self, share: Share) -> None:
        link = cast(Link, share.job.origin)
        if link not in self._links + self._removed:
            if not share.job.is_solo:
                link.outcome(Outcome(share, ShareStatus.DISCARDED, "its pool has been removed"))
                return
            # A block can still be submitted to a removed node, because each RPC call makes its own
            # connection.
            self._removed.append(link)
        link.submit(share)

    async def run(self) -> NoReturn:
        """Manage the pools' connections, and submit shares, until cancelled.

        Raises UsageError only if no pool has ever been mined, and every usable pool has failed
        because of wrong settings.
        """
        try:
            await first_to_fail(self._read_inbox(), self._manage_connections())
        finally:
            while not self._inbox.empty():
                self._act_on(self._inbox.get_nowait())
            for link in self._links + self._removed:
                await link.disconnect()
                await link.source.close()

    def _links_for(self, pools: Sequence[Pool], before: Sequence[Link]) -> list[Link]:
        """Return a link for each pool, reusing those from `before` a reload.

        A pool whose only change is in `devices` keeps its link, and so its connection and counts.
        """
        unchanged = {link.pool: link for link in before}
        free = {replace(link.pool, devices=()): link for link in before if link.pool not in pools}
        links = []
        for pool in pools:
            link = unchanged.get(pool) or free.pop(replace(pool, devices=()), None)
            link = link or self._link(pool)
            link.pool = pool
            links.append(link)
        return links

    def _link(self, pool: Pool) -> Link:
        number = next(self._numbers)
        return Link(number, pool, self._publish, partial(self._hashrate_at, number), self._reroute)

    async def _read_inbox(self) -> NoReturn:
        while True:
            self._act_on(await self._inbox.get())

    def _act_on(self, event: ShareFound | JobExhausted | DeviceReport) -> None:
        match event:
            case ShareFound(share):
                self.submit(share)
            case JobExhausted(job):
                cast(Link, job.origin).ask_for_more_work(job)
            case DeviceReport(number, unfit=unfit):
                if (route := self._routes.get(number)) and route.unfit != unfit:
                    route.unfit = unfit
                    self._reroute()

    @property
    def _ranked(self) -> list[Link]:
        return sorted(self._links, key=lambda link: link is not self._chosen)

    def _reroute(self) -> None:
        """Choose each device's pool again, and publish the assignments that have changed."""
        ranked, now = self._ranked, time.monotonic()
        newcomers: dict[Link, list[int]] = {}
        started: dict[Link, Job] = {}
        for number, route in self._routes.items():
            before = route.link
            if assignment := route.choose(ranked, now):
                self._publish(assignment)
                if route.link and assignment.job:
                    started.setdefault(route.link, assignment.job)
            if route.link is None or route.link is not before:
                self._changed.set()
            if route.link and route.link is not before:
                newcomers.setdefault(route.link, []).append(number)

        probes = {link for route in self._routes.values() for link in route.probes(ranked)}
        for link in ranked:
            link.is_probe = link in probes
        for link, devices in newcomers.items():
            self._begin_mining(link, devices)
        for link, job in started.items():
            self._publish(JobStarted(job, link.pool))
        self._publish(PoolsChanged(self.reports))

    def _begin_mining(self, link: Link, devices: Sequence[int]) -> None:
        self._has_mined = True
        link.begin_mining()
        if len(devices) < len(self._routes) or any(each.pool.devices for each in self._links):
            where = f" on device {', '.join(map(str, devices))}"
        elif place := self._links.index(link):
            where = f" at backup {place}"
        else:
            where = " at the first pool" if len(self._links) > 1 else ""
        log.info("%s: mining for %s%s", link.pool.url.address, link.pool.beneficiary, where)

    def _report_of(self, link: Link) -> PoolReport:
        devices = tuple(number for number, route in self._routes.items() if route.link is link)
        if devices:
            state = PoolState.CONNECTED
        elif link.ready_since is not None:
            state = PoolState.PROBING if link.is_probe else PoolState.STANDBY
        else:
            state = link.report.state
        return replace(
            link.report,
            state=state,
            devices=devices,
            chosen=link is self._chosen,
            allowed=link.pool.devices,
            advice=link.advice,
        )

    async def _manage_connections(self) -> NoReturn:
        while True:
            self._give_up_if_misconfigured()
            self._reroute()
            self._changed.clear()
            for link in self._links + self._removed:
                await self._connect_if_wanted(link)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(TICK_SECONDS):
                    await self._changed.wait()

    def _give_up_if_misconfigured(self) -> None:
        usable = {link for route in self._routes.values() for link in route.candidates(self._links)}
        if usable and not self._has_mined and all(link.is_misconfigured for link in usable):
            reports = (link.report for link in self._links if link in usable)
            raise UsageError("; ".join(f"{report.url}: {report.error}" for report in reports))

    async def _connect_if_wanted(self, link: Link) -> None:
        now, ranked = time.monotonic(), self._ranked
        if any(link in route.wanted(ranked) for route in self._routes.values()):
            self._unwanted_since.pop(link, None)
            link.connect()
        elif link.task:
            idle = now - self._unwanted_since.setdefault(link, now)
            linger = LONGEST_LINGER if link.source.awaited else LINGER_SECONDS
            if idle >= linger or link.ready_since is None:
                del self._unwanted_since[link]
                await link.disconnect()
                self._reroute()
