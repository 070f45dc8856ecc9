"""Every setting, with its type and its default."""

import socket
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    SecretStr,
    model_validator,
)

from poolclient.algorithms import NAMES, parse_algorithm
from poolclient.config import values
from poolclient.config.pool import DEFAULT_PASSWORD, Pool
from poolclient.config.values import Address, PoolUrl, Selection
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import UsageError

DEFAULT_HTTP = Address("127.0.0.1", 4080)
LARGEST_FILE = 2**20


def read_text(path: Path) -> str:
    try:
        with path.expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it with the UTF-8 encoding") from None
    if len(text) > LARGEST_FILE:
        raise UsageError(f"{path} is larger than 1 MiB")
    return text


def _parsed_by(parse: Callable[[str], Any]) -> PlainValidator:
    def validate(value: object) -> Any:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise ValueError("must be text in quotes")
        return parse(str(value))

    return PlainValidator(validate)


def _refuse_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


_NOT_A_SWITCH = BeforeValidator(_refuse_switch)


def _selection(value: object) -> Selection:
    items = value if isinstance(value, list) else [value]
    return values.parse_selection(" ".join(map(str, items)))


def _listen(text: str) -> Address | None:
    return None if text.strip().lower() == "off" else values.parse_listen(text)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class PoolSettings(Section):
    url: Annotated[PoolUrl, _parsed_by(values.parse_pool_url)]
    user: Annotated[str, _parsed_by(str.strip)] = ""
    password: Annotated[SecretStr | None, _parsed_by(SecretStr)] = None
    password_file: Path | None = None
    algorithm: Annotated[Algorithm | None, _parsed_by(parse_algorithm)] = None
    extranonce_subscribe: bool = False

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if self.password is not None and self.password_file is not None:
            raise ValueError("give password or password_file, not both")
        return self

    def resolve(self, default_algorithm: Algorithm | None) -> Pool:
        algorithm, user = self.algorithm or default_algorithm, self.user or self.url.user
        if algorithm is None:
            raise UsageError(f"no algorithm for {self.url}: give -a or set 'algorithm' ({NAMES})")
        if not user:
            raise UsageError(f"no user for {self.url}: give -u or set its 'user'")
        user = user.replace("{hostname}", socket.gethostname())
        subscribe = self.extranonce_subscribe or self.url.extranonce_subscribe
        return Pool(self.url, algorithm, user, self._password(), subscribe)

    def _password(self) -> str:
        if self.password_file is not None:
            return read_text(self.password_file).rstrip("\n")
        if self.password is not None:
            return self.password.get_secret_value()
        return DEFAULT_PASSWORD if self.url.password is None else self.url.password


class DeviceSettings(Section):
    select: Annotated[Selection, PlainValidator(_selection)] = ()
    threads: Annotated[int, Field(ge=1, le=4096), _NOT_A_SWITCH] | None = None


class HttpSettings(Section):
    listen: Annotated[Address | None, _parsed_by(_listen)] = DEFAULT_HTTP

    @property
    def chosen_by_user(self) -> bool:
        return "listen" in self.model_fields_set


class LogSettings(Section):
    rate_interval: Annotated[float, Field(ge=1, le=86400), _NOT_A_SWITCH] = 30
    protocol_dump: bool = False


class Settings(Section):
    name: Annotated[str, _parsed_by(values.parse_name)] = "default"
    algorithm: Annotated[Algorithm | None, _parsed_by(parse_algorithm)] = None
    pools: list[PoolSettings] = []
    devices: DeviceSettings = DeviceSettings()
    http: HttpSettings = HttpSettings()
    log: LogSettings = LogSettings()

    def require_algorithm(self) -> Algorithm:
        if self.algorithm is None:
            raise UsageError(f"no algorithm: give -a with one of {NAMES}")
        return self.algorithm

    def resolve_pools(self) -> list[Pool]:
        if not self.pools:
            raise UsageError(
                "no pool: give -o URL, or -c FILE with a [[pools]] table "
                "('poolclient demo' needs neither)"
            )
        return [pool.resolve(self.algorithm) for pool in self.pools]
