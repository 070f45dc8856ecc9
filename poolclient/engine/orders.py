"""The operator's orders, and the file in which they outlast a restart.

An order is a command that stays in force: a hold, a choice of pool, or a duty or watt target.
"""

import asyncio
import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from poolclient.config.state import claim, recall, remember
from poolclient.config.values import parse_name
from poolclient.model.errors import FatalError
from poolclient.model.states import OPERATOR, Limits
from poolclient.settings.schema import MOST_WATTS

log = logging.getLogger(__name__)

MOST_HOLDS = 32
"""The operator's own hold does not count, so that it is never refused."""
LONGEST_HOLD_DAYS = 366

HoldName = Annotated[str, AfterValidator(parse_name)]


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


class Resume(BaseModel):
    """The name of the hold to end. With none, it is the operator's own."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    hold: HoldName | None = None

    @property
    def name(self) -> str:
        return self.hold or OPERATOR


class Pause(Resume):
    """A hold's name, by default the operator's own, and how long it lasts, by default for ever."""

    seconds: Annotated[float, Field(gt=0, le=LONGEST_HOLD_DAYS * 86400)] | None = None


class HoldOrder(BaseModel, frozen=True, allow_inf_nan=False):
    """A hold's times are in Unix time, so that they keep their meaning after a restart."""

    since: float
    until: float | None = None

    def shifted(self, seconds: float) -> "HoldOrder":
        until = None if self.until is None else self.until + seconds
        return HoldOrder(since=self.since + seconds, until=until)


class Orders(BaseModel, frozen=True):
    """The orders that are in force, in the form in which they are stored.

    The first release had no `holds` and no `by_owner`, and reads a file that has them.
    """

    version: Literal[1]
    paused: bool = False
    """Whether the operator's own hold is on. Its times, if they are known, are in `holds`."""
    pool: str | None = None
    targets: Targets = NO_TARGETS
    configured: Targets = NO_TARGETS
    """The duty and watts in the settings at the time when the operator set `targets`.

    If the settings' values change, `targets` is cleared, so that the new settings take effect.
    """
    holds: Annotated[dict[HoldName, HoldOrder], Field(max_length=MOST_HOLDS + 1)] = {}
    by_owner: bool = False
    """Whether the daemon's own user gave any of these orders, and so is able to end them.

    Other orders count only while a token or `mqtt.commands` is set.
    """

    def amended(self, **changes: object) -> "Orders":
        orders = self.model_copy(update=changes)
        if orders.paused or orders.holds or orders.pool or orders.targets != NO_TARGETS:
            return orders
        return orders.model_copy(update={"by_owner": False})

    def with_holds(self, holds: dict[str, HoldOrder]) -> "Orders":
        return self.amended(holds=holds, paused=OPERATOR in holds)

    def without_hold(self, name: str) -> "Orders":
        return self.with_holds({each: hold for each, hold in self.holds.items() if each != name})


NO_ORDERS = Orders(version=1)


class OrdersFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock, self.is_shared = claim(path)
        self._stored = NO_ORDERS
        self._writing = asyncio.Lock()

    def read(self, now: float) -> Orders:
        """Return the stored orders. A pause that was stored with no time is taken to begin now."""
        orders = recall(self.path, Orders) or NO_ORDERS
        if not orders.paused:
            return orders.without_hold(OPERATOR)
        return orders.with_holds({OPERATOR: HoldOrder(since=now), **orders.holds})

    def assume(self, orders: Orders) -> None:
        """Leave the file as it is until the orders differ from these."""
        self._stored = orders

    async def write(self, orders: Orders) -> None:
        async with self._writing:
            if orders == self._stored:
                return
            try:
                await asyncio.to_thread(remember, self.path, orders)
                self._stored = orders
            except FatalError as error:
                log.warning("%s; the order will not outlast a restart", error)

    def close(self) -> None:
        if self._lock:
            self._lock.close()
