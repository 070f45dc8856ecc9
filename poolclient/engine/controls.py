"""Turns the operator's commands and the schedule into power limits and a preferred pool.

Orders override the settings, and outlast a restart. They apply only while there is a way to give
new ones, because otherwise nobody could end a stored pause.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NoReturn

from pydantic import ValidationError

from poolclient.config.pool import Pool
from poolclient.config.state import state_path
from poolclient.engine.announcements import announce
from poolclient.engine.clock import SYSTEM_CLOCK, Clock
from poolclient.engine.orders import (
    MOST_HOLDS,
    NO_ORDERS,
    NO_TARGETS,
    HoldOrder,
    Orders,
    OrdersFile,
    Pause,
    Targets,
)
from poolclient.engine.timetable import Timetable
from poolclient.events import LimitsChanged, Publish
from poolclient.model.snapshot import Snapshot
from poolclient.model.states import OPERATOR, Hold, Limits
from poolclient.model.text import printable
from poolclient.settings.schema import Settings

__all__ = ["Controls", "RefusedError", "Targets", "explain"]

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
CLOCK_STEP_SECONDS = 1
"""If the two clocks move apart by more than this, the time was set or the machine has slept."""


class RefusedError(Exception):
    """A command is invalid, or the rig cannot carry it out."""


def explain(error: ValidationError) -> str:
    """Say in one line what is wrong with a command's fields."""
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"])) or "the body"
    return printable(f"{where}: {first['msg'].removeprefix('Value error, ')}")


class Controls:
    def __init__(
        self,
        publish: Publish,
        snapshot: Callable[[], Snapshot],
        prefer: Callable[[Pool | None], None],
        *,
        stores_orders: bool = True,
        admits_owner: bool = False,
        clock: Clock = SYSTEM_CLOCK,
    ) -> None:
        """With `admits_owner`, the HTTP server keeps a token in a file for the daemon's user."""
        self._publish, self._snapshot, self._prefer = publish, snapshot, prefer
        self._stores_orders, self.admits_owner = stores_orders, admits_owner
        self._clock, self._clock_offset = clock, clock.offset()
        self._limits, self._orders, self._timetable = Limits(), NO_ORDERS, Timetable(clock)
        self._pools: dict[str, Pool] = {}
        self._file: OrdersFile | None = None
        self._is_started = self._takes_orders = self._locks_owner_out = False
        self._unstored_holds: set[str] = set()
        self._stores_pool = True
        self._heard = -math.inf
        """When a duty or a watt target last came over HTTP or MQTT, on the monotonic clock."""

    async def use(self, settings: Settings, pools: Sequence[Pool], takes_orders: bool) -> None:
        """Adopt these settings and pools, at the start and after each reload.

        `takes_orders` says whether the settings enable remote commands.
        """
        self._pools = _by_name(pools)
        self._power, self._schedule = settings.power, settings.schedule
        access = takes_orders, self.admits_owner and not settings.http.listen
        has_access_changed = access != (self._takes_orders, self._locks_owner_out)
        self._takes_orders, self._locks_owner_out = access
        if self._stores_orders:
            self._open_file(settings.name, has_access_changed)
        if has_access_changed and not self._can_be_ended(self._orders):
            self._orders = NO_ORDERS
        self._is_started = True
        if not takes_orders and self._fallback != NO_TARGETS:
            log.warning("the fallback holds for ever, with no http.token and no mqtt.commands")
        if self._orders.configured != self._configured:
            self._orders = self._orders.amended(targets=NO_TARGETS, configured=NO_TARGETS)
        if self._orders.pool not in self._pools:
            self._orders = self._orders.amended(pool=None)
        await self._carry_out()

    def close(self) -> None:
        if self._file:
            self._file.close()

    async def note_owner(self) -> None:
        """Record that the last order came from the daemon's own user."""
        self._orders = self._orders.amended(by_owner=True)
        await self._store()

    async def pause(self, paused: bool) -> None:
        await (self.hold() if paused else self.release())

    async def hold(
        self, name: str = OPERATOR, seconds: float | None = None, *, stored: bool = True
    ) -> None:
        """Begin a hold, or give a new expiry to one that is on already."""
        try:
            Pause(hold=name, seconds=seconds)
        except ValidationError as error:
            raise RefusedError(explain(error)) from None
        self._follow_clock()
        now, holds = self._clock.wall(), self._orders.holds
        if len({*holds, name} - {OPERATOR}) > MOST_HOLDS:
            raise RefusedError(f"there are {MOST_HOLDS} holds already; end one first")
        since = holds[name].since if name in holds else now
        hold = HoldOrder(since=since, until=None if seconds is None else now + seconds)
        if stored:
            self._unstored_holds.discard(name)
        elif name not in holds:
            self._unstored_holds.add(name)
        await self._order(self._orders.with_holds({**holds, name: hold}))

    async def release(self, name: str = OPERATOR) -> None:
        self._orders = self._orders.without_hold(name)
        await self._carry_out()

    async def choose_pool(self, place: int | None, *, stored: bool = True) -> None:
        """Give the pool at this index top priority, or with None restore the configured order."""
        names = list(self._pools)
        if place is not None and not 0 <= place < len(names):
            raise RefusedError(f"there is no pool {place}; the last is {len(names) - 1}")
        if place is not None and (cause := self._snapshot().pools[place].unusable):
            raise RefusedError(f"pool {place} cannot be mined: {cause}")
        self._stores_pool = stored
        await self._order(self._orders.amended(pool=None if place is None else names[place]))

    async def set_targets(self, targets: Targets) -> None:
        unmetered = [device for device in self._snapshot().devices if "power" not in device.sensors]
        if unmetered and targets.watts:
            raise RefusedError(
                f"device {unmetered[0].number} has no power sensor, so a watt target cannot be "
                "held; set a duty instead"
            )
        merged = self._orders.targets.model_copy(update=targets.model_dump(exclude_unset=True))
        if targets.model_dump(exclude_none=True):
            self._heard = time.monotonic()
        await self._order(self._orders.amended(targets=merged, configured=self._configured))

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            await self.tick()

    async def tick(self) -> None:
        """Apply what the passing of time brings: expiries, the schedule and the fallback."""
        before = self._orders
        self._set_limits()
        if self._orders != before:
            await self._store()

    @property
    def _configured(self) -> Targets:
        return Targets(duty=self._power.duty, watts=self._power.watts)

    @property
    def _fallback(self) -> Targets:
        """The duty and watts to use when none has been sent for `fallback_after` seconds.

        Neither may exceed the duty or the watts that are configured for normal running.
        """

        def lower(fallback: float | None, usual: float | None) -> float | None:
            return fallback if fallback is None or usual is None else min(fallback, usual)

        power = self._power
        duty, watts = (
            lower(power.fallback_duty, power.duty),
            lower(power.fallback_watts, power.watts),
        )
        return Targets(duty=duty, watts=watts)

    def _can_be_ended(self, orders: Orders) -> bool:
        return self._takes_orders or (orders.by_owner and not self._locks_owner_out)

    def _open_file(self, name: str, has_access_changed: bool) -> None:
        """Follow the stored orders at the start. Later, the orders in force replace the file's."""
        path = state_path(f"{name}.json")
        if self._file is None or self._file.path != path:
            self.close()
            self._file = OrdersFile(path)
        elif not has_access_changed:
            return
        stored = self._file.read(self._clock.wall())
        if not self._is_started:
            if self._leaves_file_alone or not self._can_be_ended(stored):
                stored = NO_ORDERS
            self._orders = stored
        self._file.assume(stored)

    @property
    def _leaves_file_alone(self) -> bool:
        """Instances that need no set-up often have no name, and must not pause each other."""
        return self._file is not None and self._file.is_shared and not self._takes_orders

    async def _order(self, orders: Orders) -> None:
        # While remote commands are off, an order can only have come from the daemon's own user.
        self._orders = orders if self._takes_orders else orders.amended(by_owner=True)
        await self._carry_out()

    async def _carry_out(self) -> None:
        self._set_limits()
        self._prefer(self._pools.get(self._orders.pool or ""))
        await self._store()

    async def _store(self) -> None:
        orders = self._orders if self._stores_pool else self._orders.amended(pool=None)
        self._unstored_holds.intersection_update(orders.holds)
        for name in self._unstored_holds:
            orders = orders.without_hold(name)
        if self._file and not self._leaves_file_alone:
            await self._file.write(orders)

    def _follow_clock(self) -> None:
        """End the holds that have expired.

        Time spent asleep counts towards an expiry, and setting the clock back does not delay one.
        """
        holds = self._orders.holds
        step = self._clock.offset() - self._clock_offset
        if abs(step) > CLOCK_STEP_SECONDS:
            self._clock_offset += step
            holds = {name: hold.shifted(min(step, 0)) for name, hold in holds.items()}
        now = self._clock.wall()
        self._orders = self._orders.with_holds(
            {name: hold for name, hold in holds.items() if hold.until is None or now < hold.until}
        )

    def _set_limits(self) -> None:
        self._follow_clock()
        power, fallback, before = self._power, self._fallback, self._limits
        silent = fallback != NO_TARGETS and time.monotonic() - self._heard >= power.fallback_after
        schedule = self._timetable.state(self._schedule)
        holds = tuple(
            Hold(name, **dict(hold.shifted(-self._clock_offset)))
            for name, hold in self._orders.holds.items()
        )
        limits = Limits(
            paused=bool(holds) or (schedule is not None and not schedule.is_open),
            temperature=power.temperature_limit,
            hysteresis=power.hysteresis,
            is_fallback=silent,
            holds=holds,
            schedule=schedule,
        )
        ordered = fallback if silent else self._orders.targets
        limits = ordered.applied_to(self._configured.applied_to(limits))
        if limits != before:
            self._limits = limits
            self._publish(LimitsChanged(limits))
            announce(before, limits, self._clock.monotonic())


def _by_name(pools: Sequence[Pool]) -> dict[str, Pool]:
    """Key each pool by a name that, unlike its index, survives a reordering of the settings."""
    named, seen = {}, Counter[str]()
    for pool in dict.fromkeys(pools):
        name = f"{pool.url} {pool.algorithm} {pool.user}"
        seen[name] += 1
        named[f"{name} {seen[name]}"] = pool
    return named
