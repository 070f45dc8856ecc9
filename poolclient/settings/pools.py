"""The settings of one pool, and the checks that they are consistent with each other."""

import contextlib
import logging
import re
from dataclasses import replace
from fractions import Fraction
from typing import Annotated

from pydantic import Field, PlainValidator

from poolclient.algorithms import parse_algorithm, parse_coin
from poolclient.algorithms.coin import Coin
from poolclient.config import values
from poolclient.config.fields import (
    NOT_A_SWITCH,
    File,
    Secret,
    Section,
    SomeDevices,
    check_certificates,
    on_this_host,
    parsed_by,
    read_secret,
)
from poolclient.config.pool import DEFAULT_PASSWORD, EthashDialect, Pool, Redirects
from poolclient.config.url import PoolUrl
from poolclient.config.values import ProxyUrl
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.protocols.registry import protocol_of, protocols_for
from poolclient.settings.urls import parse_pool_url

log = logging.getLogger(__name__)

TAKEN_AS_GIVEN = (
    *("tls_ca_file", "tls_fingerprint", "redirects", "silence", "nicehash", "keepalive"),
    *("difficulty_multiplier", "immediate_difficulty", "suggest_difficulty"),
    *("cookie_file", "devices", "dialect", "report_hashrate", "version_rolling"),
)


def _factor(value: object) -> Fraction:
    text = str(value).strip()
    with contextlib.suppress(ValueError, ZeroDivisionError):
        if (
            re.fullmatch(r"[\d./]{1,40}([eE][-+]?\d{1,2})?", text)
            and 1e-18 <= Fraction(text) <= 1e18
        ):
            return Fraction(text)
    raise UsageError(f"'{text}' is not a positive number, such as 256, 0.5 or \"1/256\"")


Factor = Annotated[Fraction, PlainValidator(_factor)]


class PoolSettings(Section):
    url: Annotated[PoolUrl, parsed_by(parse_pool_url)]
    user: Annotated[str, parsed_by(str.strip)] = ""
    worker: Annotated[str, parsed_by(str.strip)] = ""
    password: Secret = None
    password_file: File = None
    cookie_file: File = None
    payout: Annotated[str, parsed_by(str.strip)] = ""
    algorithm: Annotated[Algorithm | None, parsed_by(parse_algorithm)] = None
    coin: Annotated[Coin | None, parsed_by(parse_coin)] = None
    enabled: bool = True
    devices: SomeDevices = ()
    tls_ca_file: File = None
    tls_fingerprint: Annotated[bytes | None, parsed_by(values.parse_fingerprint)] = None
    proxy: Annotated[ProxyUrl | None, parsed_by(values.parse_proxy)] = None
    redirects: Redirects = Pool.redirects
    silence: Annotated[float, Field(ge=5, le=86400), NOT_A_SWITCH] = Pool.silence
    difficulty_multiplier: Factor = Pool.difficulty_multiplier
    immediate_difficulty: bool = False
    suggest_difficulty: Factor | None = None
    extranonce_subscribe: bool = False
    nicehash: bool = False
    keepalive: bool = False
    rig_id: Annotated[str, parsed_by(str.strip)] = ""
    dialect: EthashDialect = Pool.dialect
    report_hashrate: bool = Pool.report_hashrate
    version_rolling: bool = False

    def resolve(self, algorithm: Algorithm) -> Pool:
        """Return the `Pool` with defaults applied and its login checked. Raises UsageError."""
        url = self.url
        if url.bare:
            url = replace(url, scheme=protocols_for(algorithm)[0].schemes[0])
        pool = Pool(
            url=url,
            algorithm=algorithm,
            user=on_this_host(self.user or url.user or ""),
            password=self._password(),
            extranonce_subscribe=self.extranonce_subscribe or url.extranonce_subscribe,
            payout=self.payout or None,
            proxy=url.proxy or self.proxy,
            rig_id=on_this_host(self.rig_id),
            **{name: getattr(self, name) for name in TAKEN_AS_GIVEN},
        )
        protocol = protocol_of(pool)
        unset = protocol.defaults.keys() - self.model_fields_set
        pool = replace(pool, **{name: protocol.defaults[name] for name in unset})
        self._check_tls(url)
        if self.worker and url.scheme.is_node:
            log.warning("%s: the worker's name is ignored, because a node takes none", url)
        elif self.worker:
            pool = protocol.with_worker(pool, on_this_host(self.worker))
        return protocol.check_login(pool)

    def _check_tls(self, url: PoolUrl) -> None:
        if (self.tls_ca_file or self.tls_fingerprint) and not url.tls:
            raise UsageError(
                f"{url} has a certificate to check but does not use TLS: "
                "write stratum+ssl:// or https://"
            )
        if self.tls_ca_file and self.tls_fingerprint:
            raise UsageError(f"{url}: give tls_ca_file or tls_fingerprint, not both")
        check_certificates(self.tls_ca_file)

    def _password(self) -> str:
        """Return the password from its own setting, or else from the URL, or else the default."""
        given = read_secret(self.password, self.password_file)
        return next(
            text for text in (given, self.url.password, DEFAULT_PASSWORD) if text is not None
        )
