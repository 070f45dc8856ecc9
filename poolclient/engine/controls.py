"""Turns the operator's commands, from HTTP or MQTT, into power limits and a preferred pool.

An order is a command that stays in force: a pause, a choice of pool, or a duty or watt target.
Orders override the settings, and are stored in a file so that they outlast a restart. They apply
only while the settings enable remote commands, because otherwise nobody could end a stored pause.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, NoReturn, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from poolclient.config.pool import Pool
from poolclient.config.state import claim, recall, remember, state_path
from poolclient.events import LimitsChanged, Publish
from poolclient.model.errors import FatalError
from poolclient.model.snapshot import Snapshot
from poolclient.model.states import Limits
from poolclient.settings.schema import MOST_WATTS, Settings

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5


class RefusedError(Exception):
    """A command from HTTP or MQTT is invalid, or the rig cannot carry it out."""


class Targets(BaseModel):
    """Power targets. An omitted field is unchanged, and null restores the configured value."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    duty: Annotated[float, Field(ge=0, le=1)] | None = None
    watts: Annotated[float, Field(ge=0, le=MOST_WATTS)] | None = None

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("give duty or watts")
        return self

    def applied_to(self, limits: Limits) -> Limits:
        return replace(limits, **self.model_dump(exclude_none=True))


NO_TARGETS = Targets(duty=None, watts=None)


class Orders(BaseModel, frozen=True):
    """The operator's commands that are in force, in the form in which they are stored."""

    version: Literal[1]
    paused: bool = False
    pool: str | None = None
    targets: Targets = NO_TARGETS
    configured: Targets = NO_TARGETS
    """The duty and watts in the settings at the time when the operator set `targets`.

    If the settings' values change, `targets` is cleared, so that the new settings take effect.
    """


NO_ORDERS = Orders(version=1)


class Controls:
    def __init__(
        self,
        publish: Publish,
        snapshot: Callable[[], Snapshot],
        prefer: Callable[[Pool | None], None],
    ) -> None:
        self._publish, self._snapshot, self._prefer = publish, snapshot, prefer
        self._limits = Limits()
        self._pools: dict[str, Pool] = {}
        self._settings: Settings | None = None
        self._file: Path | None = None
        self._orders = self._stored = NO_ORDERS
        self._heard = -math.inf
        """When a duty or a watt target last came over HTTP or MQTT, on the monotonic clock."""
        self._writing = asyncio.Lock()

    async def use(self, settings: Settings, pools: Sequence[Pool], takes_orders: bool) -> None:
        """Adopt these settings and pools, at the start and after each reload.

        `takes_orders` says whether the settings enable remote commands.
        """
        self._pools = _by_name(pools)
        is_start, self._settings = self._settings is None, settings
        self._power, file = settings.power, state_path(f"{settings.name}.json")
        if takes_orders and file != self._file:
            self._file, self._claim = file, claim(file)
            self._stored = recall(file, Orders) or NO_ORDERS
            self._orders = self._stored if is_start else self._orders
        if not takes_orders:
            self._orders = NO_ORDERS
            if self._fallback != NO_TARGETS:
                log.warning("the fallback holds for ever, with no http.token and no mqtt.commands")
        if self._orders.configured != self._configured:
            self._amend(targets=NO_TARGETS, configured=NO_TARGETS)
        if self._orders.pool not in self._pools:
            self._amend(pool=None)
        await self._carry_out()

    async def pause(self, paused: bool) -> None:
        self._amend(paused=paused)
        await self._carry_out()

    async def choose_pool(self, place: int | None) -> None:
        """Give the pool at this index top priority, or with None restore the configured order."""
        names = list(self._pools)
        if place is not None and not 0 <= place < len(names):
            raise RefusedError(f"there is no pool {place}; the last is {len(names) - 1}")
        if place is not None and (cause := self._snapshot().pools[place].unusable):
            raise RefusedError(f"pool {place} cannot be mined: {cause}")
        self._amend(pool=None if place is None else names[place])
        await self._carry_out()

    async def set_targets(self, targets: Targets) -> None:
        unmetered = [device for device in self._snapshot().devices if "power" not in device.sensors]
        if unmetered and targets.watts:
            raise RefusedError(
                f"device {unmetered[0].number} has no power sensor, so a watt target cannot be "
                "held; set a duty instead"
            )
        merged = self._orders.targets.model_copy(update=targets.model_dump(exclude_unset=True))
        self._amend(targets=merged, configured=self._configured)
        if targets.model_dump(exclude_none=True):
            self._heard = time.monotonic()
        await self._carry_out()

    async def run(self) -> NoReturn:
        """Recompute the limits at intervals, so that the fallback targets apply when due."""
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self._set_limits()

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

    def _amend(self, **changes: object) -> None:
        self._orders = self._orders.model_copy(update=changes)

    async def _carry_out(self) -> None:
        self._set_limits()
        self._prefer(self._pools.get(self._orders.pool or ""))
        async with self._writing:
            if self._file and (orders := self._orders) != self._stored:
                try:
                    await asyncio.to_thread(remember, self._file, orders)
                    self._stored = orders
                except FatalError as error:
                    log.warning("%s; the order will not outlast a restart", error)

    def _set_limits(self) -> None:
        power, fallback, before = self._power, self._fallback, self._limits
        silent = fallback != NO_TARGETS and time.monotonic() - self._heard >= power.fallback_after
        limits = Limits(
            paused=self._orders.paused,
            temperature=power.temperature_limit,
            hysteresis=power.hysteresis,
            is_fallback=silent,
        )
        ordered = fallback if silent else self._orders.targets
        limits = ordered.applied_to(self._configured.applied_to(limits))
        if limits != before:
            self._limits = limits
            self._publish(LimitsChanged(limits))
            _announce(before, limits)


def _by_name(pools: Sequence[Pool]) -> dict[str, Pool]:
    """Key each pool by a name that, unlike its index, survives a reordering of the settings."""
    named, seen = {}, Counter[str]()
    for pool in dict.fromkeys(pools):
        name = f"{pool.url} {pool.algorithm} {pool.user}"
        seen[name] += 1
        named[f"{name} {seen[name]}"] = pool
    return named


def _announce(before: Limits, now: Limits) -> None:
    if now.paused != before.paused:
        log.info("paused by the operator" if now.paused else "resumed by the operator")
    if (now.duty, now.watts, now.is_fallback) != (before.duty, before.watts, before.is_fallback):
        watts = "no watt target" if now.watts is None else f"a target of {now.watts:g} W"
        why = ", until the controller sends one" if now.is_fallback else ""
        log.info("a duty of up to %.3g%% and %s%s", 100 * now.duty, watts, why)
