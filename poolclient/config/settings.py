"""Every setting, with its type and its default."""

from dataclasses import replace
from typing import Annotated, Self

from pydantic import (
    Field,
    PlainValidator,
    model_validator,
)

from poolclient.algorithms import NAMES, parse_algorithm
from poolclient.algorithms.chacha import LARGEST_NFACTOR
from poolclient.config import values
from poolclient.config.fields import NOT_A_SWITCH, File, Secret, Section, parsed_by, read_secret
from poolclient.config.pool import Pool
from poolclient.config.pool_settings import PoolSettings
from poolclient.config.values import Address, Selection
from poolclient.core.algorithm import Algorithm, Schedule
from poolclient.core.errors import UsageError

DEFAULT_HTTP = Address("127.0.0.1", 4080)


def _selection(value: object) -> Selection:
    items = value if isinstance(value, list) else [value]
    return values.parse_selection(" ".join(map(str, items)))


def _listen(text: str) -> Address | None:
    return None if text.strip().lower() == "off" else values.parse_listen(text)


class DeviceSettings(Section):
    select: Annotated[Selection, PlainValidator(_selection)] = ()
    threads: Annotated[int, Field(ge=1, le=4096), NOT_A_SWITCH] | None = None


class HttpSettings(Section):
    listen: Annotated[Address | None, parsed_by(_listen)] = DEFAULT_HTTP
    token: Secret = None
    token_file: File = None

    def read_token(self) -> str | None:
        return read_secret(self.token, self.token_file)

    @property
    def chosen_by_user(self) -> bool:
        return "listen" in self.model_fields_set


class LogSettings(Section):
    rate_interval: Annotated[float, Field(ge=1, le=86400), NOT_A_SWITCH] = 30
    protocol_dump: bool = False
    shares_file: File = None


class NfactorSettings(Section):
    start: Annotated[int, Field(ge=0, lt=2**32), NOT_A_SWITCH] = Schedule.start
    min: Annotated[int, Field(ge=0, le=LARGEST_NFACTOR), NOT_A_SWITCH] = Schedule.least
    max: Annotated[int, Field(ge=0, le=LARGEST_NFACTOR), NOT_A_SWITCH] = Schedule.most

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self


class Settings(Section):
    name: Annotated[str, parsed_by(values.parse_name)] = "default"
    algorithm: Annotated[Algorithm | None, parsed_by(parse_algorithm)] = None
    heavy3_file: File = None
    pools: list[PoolSettings] = Field(default_factory=list)
    nfactor: NfactorSettings = NfactorSettings()
    devices: DeviceSettings = DeviceSettings()
    http: HttpSettings = HttpSettings()
    log: LogSettings = LogSettings()

    def require_algorithm(self, chosen: Algorithm | None = None) -> Algorithm:
        """`chosen` or else the default one, with the settings that concern it applied."""
        algorithm = chosen or self.algorithm
        if algorithm is None:
            raise UsageError(f"no algorithm: give -a or set 'algorithm' ({NAMES})")
        if algorithm.schedule:
            schedule = Schedule(self.nfactor.start, self.nfactor.min, self.nfactor.max)
            return replace(algorithm, schedule=schedule)
        if algorithm.table and self.heavy3_file:
            return replace(algorithm, table=self.heavy3_file)
        return algorithm

    def resolve_pools(self) -> list[Pool]:
        if not self.pools:
            raise UsageError(
                "no pool: give -o URL, or -c FILE with a [[pools]] table "
                "('poolclient demo' needs neither)"
            )
        enabled = [pool for pool in self.pools if pool.enabled]
        if not enabled:
            raise UsageError("no pool is enabled")
        pools = [pool.resolve(self.require_algorithm(pool.algorithm)) for pool in enabled]
        if any(pool.payout for pool in enabled) and not any(pool.payout for pool in pools):
            raise UsageError(
                "a Stratum pool takes no payout address: it pays the user that -u names"
            )
        return pools
