"""Every setting, with its type and its default."""

import os
import re
import socket
from collections.abc import Callable
from dataclasses import replace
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
from poolclient.algorithms.chacha import LARGEST_NFACTOR
from poolclient.config import values
from poolclient.config.pool import DEFAULT_PASSWORD, Pool, transport_for
from poolclient.config.values import Address, PoolUrl, Selection, Transport
from poolclient.core.algorithm import Algorithm, Schedule
from poolclient.core.errors import UsageError

DEFAULT_HTTP = Address("127.0.0.1", 4080)
LARGEST_FILE = 2**20


def expand_home(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises for an unknown user)


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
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


def _file(value: object) -> Path:
    if not isinstance(value, str | Path) or not value or "\0" in str(value):
        raise ValueError("must be the name of a file")
    return expand_home(value)


def _secret(given: SecretStr | None, file: Path | None) -> str | None:
    if file is not None:
        return read_text(file).rstrip("\n")
    return None if given is None else given.get_secret_value()


def _on_this_host(name: str) -> str:
    return name.replace("{hostname}", socket.gethostname())


File = Annotated[Path | None, PlainValidator(_file)]
Secret = Annotated[SecretStr | None, _parsed_by(SecretStr)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class PoolSettings(Section):
    url: Annotated[PoolUrl, _parsed_by(values.parse_pool_url)]
    user: Annotated[str, _parsed_by(str.strip)] = ""
    password: Secret = None
    password_file: File = None
    cookie_file: File = None
    payout: Annotated[str, _parsed_by(str.strip)] = ""
    algorithm: Annotated[Algorithm | None, _parsed_by(parse_algorithm)] = None
    extranonce_subscribe: bool = False
    nicehash: bool = False
    keepalive: bool = False
    rig_id: Annotated[str, _parsed_by(str.strip)] = ""

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if self.password is not None and self.password_file is not None:
            raise ValueError("give password or password_file, not both")
        return self

    def resolve(self, algorithm: Algorithm) -> Pool:
        url, usual = self.url, transport_for(algorithm)
        if url.bare:
            url = replace(url, transport=usual)
        if (url.transport is Transport.BISMUTH) != (usual is Transport.BISMUTH):
            raise UsageError(
                f"{url} cannot be mined with {algorithm}: bismuth+tcp:// goes with Bismuth, "
                "and with nothing else"
            )
        user = _on_this_host(self.user or url.user or "")
        subscribe = self.extranonce_subscribe or url.extranonce_subscribe
        pool = Pool(url, algorithm, user, self._password(), subscribe)
        match url.transport:
            case Transport.BISMUTH:
                return self._for_bismuth(pool)
            case Transport.NODE if pool.is_cryptonote:
                return self._for_daemon(pool)
            case Transport.NODE:
                return self._for_node(pool)
        if not user:
            raise UsageError(f"no user for {url}: give -u or set its 'user'")
        rig_id = _on_this_host(self.rig_id)
        return replace(pool, nicehash=self.nicehash, keepalive=self.keepalive, rig_id=rig_id)

    def _for_daemon(self, pool: Pool) -> Pool:
        """Other miners take the address in -u. With --payout, that is the daemon's login."""
        if self.payout:
            return replace(pool, payout=self.payout)
        if not pool.user or pool.password != DEFAULT_PASSWORD:
            raise UsageError(f"no payout address for {pool.url}: give --payout or set its 'payout'")
        return replace(pool, payout=pool.user, user="")

    def _for_bismuth(self, pool: Pool) -> Pool:
        payout, _, worker = (
            (self.payout, "", pool.user) if self.payout else pool.user.partition(".")
        )
        if not payout:
            raise UsageError(f"no payout address for {pool.url}: give --payout or set its 'payout'")
        if not re.fullmatch("(?=.*[a-f])[0-9a-f]{56}", payout):
            raise UsageError(
                f"this pool would silently drop every share for '{payout}': it takes only a "
                "--payout address of 56 lower-case hex digits, and none that begins with Bis1"
            )
        return replace(pool, payout=payout, user=worker or "poolclient")

    def _for_node(self, pool: Pool) -> Pool:
        if not (pool.user or self.cookie_file):
            raise UsageError(f"no login for {pool.url}: give -u and -p, or --cookie FILE")
        if self.payout and pool.algorithm.family == "scrypt-chacha":
            raise UsageError(
                f"{pool.url} takes no payout address: a scrypt-chacha node signs each block "
                "with its own wallet, which gets the reward"
            )
        return replace(pool, payout=self.payout or None, cookie_file=self.cookie_file)

    def _password(self) -> str:
        given = _secret(self.password, self.password_file)
        return next(
            text for text in (given, self.url.password, DEFAULT_PASSWORD) if text is not None
        )


class DeviceSettings(Section):
    select: Annotated[Selection, PlainValidator(_selection)] = ()
    threads: Annotated[int, Field(ge=1, le=4096), _NOT_A_SWITCH] | None = None


class HttpSettings(Section):
    listen: Annotated[Address | None, _parsed_by(_listen)] = DEFAULT_HTTP
    token: Secret = None
    token_file: File = None

    def read_token(self) -> str | None:
        return _secret(self.token, self.token_file)

    @property
    def chosen_by_user(self) -> bool:
        return "listen" in self.model_fields_set


class LogSettings(Section):
    rate_interval: Annotated[float, Field(ge=1, le=86400), _NOT_A_SWITCH] = 30
    protocol_dump: bool = False


class NfactorSettings(Section):
    start: Annotated[int, Field(ge=0, lt=2**32), _NOT_A_SWITCH] = Schedule.start
    min: Annotated[int, Field(ge=0, le=LARGEST_NFACTOR), _NOT_A_SWITCH] = Schedule.least
    max: Annotated[int, Field(ge=0, le=LARGEST_NFACTOR), _NOT_A_SWITCH] = Schedule.most

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self


class Settings(Section):
    name: Annotated[str, _parsed_by(values.parse_name)] = "default"
    algorithm: Annotated[Algorithm | None, _parsed_by(parse_algorithm)] = None
    heavy3_file: File = None
    pools: list[PoolSettings] = []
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
        pools = [pool.resolve(self.require_algorithm(pool.algorithm)) for pool in self.pools]
        if any(pool.payout for pool in self.pools) and not any(pool.payout for pool in pools):
            raise UsageError(
                "a Stratum pool takes no payout address: it pays the user that -u names"
            )
        return pools
