"""Every setting, with its type and its default."""

import re
from typing import TYPE_CHECKING, Annotated

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    create_model,
)

from poolclient.algorithms import NAMES, parse_algorithm, parse_coin
from poolclient.algorithms.coin import Coin
from poolclient.algorithms.options import algorithm_options
from poolclient.config import values
from poolclient.config.duration import parse_duration
from poolclient.config.fields import (
    NOT_A_SWITCH,
    Devices,
    File,
    Secret,
    Section,
    joined,
    parsed_by,
    read_secret,
)
from poolclient.config.pool import Pool
from poolclient.config.schedule import parse_schedule
from poolclient.config.values import Address
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.model.schedule import Schedule
from poolclient.settings.mqtt import MqttSettings
from poolclient.settings.notify import NotifySettings
from poolclient.settings.pools import PoolSettings
from poolclient.settings.tuning import TuningSettings

DEFAULT_HTTP = Address("127.0.0.1", 4080)
MOST_WATTS = 100_000


def _hosts(value: object) -> frozenset[str]:
    """Parse a list of host names. Each may have a scheme and a port, as copied from a browser."""
    names = (re.sub("^https?://|/$", "", word) for word in joined(value).replace(",", " ").split())
    return frozenset(values.parse_address(name, 1, 1).host.lower().rstrip(".") for name in names)


def _duty(value: object) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(%?)", str(value).strip(), re.ASCII)
    if not match or (duty := float(match[1]) / (100 if match[2] else 1)) > 1:
        raise UsageError(f"a duty is from 0 to 1, or a percentage such as 50%, not '{value}'")
    return duty


def _strip_unit(unit: str) -> BeforeValidator:
    """Return a validator that strips a unit, given as a regular expression, from a value's end."""
    return BeforeValidator(
        lambda value: re.sub(f"(?i)(?<=.){unit}$", "", value) if isinstance(value, str) else value
    )


Duty = Annotated[float, PlainValidator(_duty)]
Watts = Annotated[float, Field(ge=0, le=MOST_WATTS), NOT_A_SWITCH, _strip_unit("W")]
Celsius = Annotated[float, NOT_A_SWITCH, _strip_unit("°?C")]
TemperatureLimit = Annotated[Celsius, Field(ge=30, le=120)]


def _none_if_zero(value: object) -> object:
    """As in other miners, a limit of 0 is no limit."""
    return None if str(value).strip() in ("0", "0.0") else value


def _release_after(value: object) -> float | None:
    if str(value).strip().lower() in ("off", "never", "false"):
        return None
    try:
        if (seconds := parse_duration(str(value))) >= 1:
            return seconds
        raise UsageError("it must be at least 1 s")
    except UsageError as error:
        raise UsageError(f"{error}; to keep the memory, write 'off'") from None


Seconds = Annotated[float, Field(ge=1, le=86400), NOT_A_SWITCH]


def _listen(text: str) -> Address | None:
    return None if text.strip().lower() == "off" else values.parse_listen(text)


class DeviceSettings(Section):
    select: Devices = ()
    threads: Annotated[int, Field(ge=1, le=4096), NOT_A_SWITCH] | None = None


class VerifierSettings(Section):
    threads: Annotated[int, Field(ge=1, le=256), NOT_A_SWITCH] | None = None


class HttpSettings(Section):
    listen: Annotated[Address | None, parsed_by(_listen)] = DEFAULT_HTTP
    token: Secret = None
    token_file: File = None
    hosts: Annotated[frozenset[str], PlainValidator(_hosts)] = frozenset()
    xmrig: bool = False

    def read_token(self) -> str | None:
        token = (read_secret(self.token, self.token_file) or "").strip()
        if not token.isprintable():
            raise UsageError("http.token must be one line of text")
        return token or None

    @property
    def chosen_by_user(self) -> bool:
        return "listen" in self.model_fields_set


class CgminerSettings(Section):
    listen: Annotated[Address | None, parsed_by(_listen)] = None


class PowerSettings(Section):
    duty: Duty | None = None
    watts: Watts | None = None
    temperature_limit: Annotated[TemperatureLimit | None, BeforeValidator(_none_if_zero)] = None
    hysteresis: Annotated[Celsius, Field(ge=1, le=50)] = 10
    fallback_duty: Duty | None = None
    fallback_watts: Watts | None = None
    fallback_after: Seconds = 300
    release_after: Annotated[float | None, PlainValidator(_release_after)] = 300


class LogSettings(Section):
    rate_interval: Seconds = 30
    protocol_dump: bool = False
    shares_file: File = None
    file: File = None
    plain: bool = False


if TYPE_CHECKING:
    _AlgorithmSettings = Section
else:
    _AlgorithmSettings = create_model(
        "AlgorithmSettings",
        __base__=Section,
        **{each.key: (each.annotation, each.default) for each in algorithm_options()},
    )


class Settings(_AlgorithmSettings):
    """All the settings. Those that belong to a particular algorithm come from the base class."""

    name: Annotated[str, parsed_by(values.parse_name)] = "default"
    algorithm: Annotated[Algorithm | None, parsed_by(parse_algorithm)] = None
    coin: Annotated[Coin | None, parsed_by(parse_coin)] = None
    """The loader sets `algorithm` from it."""
    schedule: Annotated[Schedule | None, PlainValidator(parse_schedule)] = None
    pools: list[PoolSettings] = Field(default_factory=list)
    devices: DeviceSettings = DeviceSettings()
    tuning: TuningSettings = TuningSettings()
    verifier: VerifierSettings = VerifierSettings()
    http: HttpSettings = HttpSettings()
    log: LogSettings = LogSettings()
    power: PowerSettings = PowerSettings()
    mqtt: MqttSettings = MqttSettings()
    notify: NotifySettings = NotifySettings()
    cgminer: CgminerSettings = CgminerSettings()

    def takes_orders(self) -> bool:
        """Tell whether the miner accepts remote commands, such as a pause, over HTTP or MQTT."""
        by_http = self.http.read_token() and self.http.listen
        return bool(by_http or (self.mqtt.url and self.mqtt.commands))

    def require_algorithm(self, chosen: Algorithm | None = None) -> Algorithm:
        """Return `chosen`, or else the default algorithm, with its own settings applied."""
        algorithm = chosen or self.algorithm
        if algorithm is None:
            raise UsageError(f"no algorithm: give -a or --coin, or set 'algorithm' ({NAMES})")
        for option in algorithm_options():
            algorithm = option.apply(algorithm, getattr(self, option.key))
        return algorithm

    def resolve_pools(self) -> list[Pool]:
        """Return the enabled pools with their defaults applied, or raise UsageError."""
        if not self.pools:
            raise UsageError(
                "no pool: give -o URL, or -c FILE with a [[pools]] table "
                "('poolclient demo' needs neither)"
            )
        enabled = [pool for pool in self.pools if pool.enabled]
        if not enabled:
            raise UsageError("no pool is enabled")
        lacking = [pool for pool in enabled if not (pool.algorithm or self.algorithm)]
        if lacking and len(lacking) < len(enabled):
            place = self.pools.index(lacking[0])
            raise UsageError(f"no algorithm for pools[{place}]: give -a or set its 'algorithm'")
        pools = [pool.resolve(self.require_algorithm(pool.algorithm)) for pool in enabled]
        if any(pool.payout for pool in enabled) and not any(pool.payout for pool in pools):
            raise UsageError(
                "a Stratum pool takes no payout address: it pays the user that -u names"
            )
        return pools
