"""The settings of one pool, and what must hold between them."""

import contextlib
import re
from dataclasses import replace
from fractions import Fraction
from typing import Annotated

from pydantic import Field, PlainValidator

from poolclient.algorithms import parse_algorithm
from poolclient.config import values
from poolclient.config.fields import (
    NOT_A_SWITCH,
    File,
    Secret,
    Section,
    check_certificates,
    on_this_host,
    parsed_by,
    read_secret,
)
from poolclient.config.pool import DEFAULT_PASSWORD, Pool, Redirects, transport_for
from poolclient.config.values import PoolUrl, ProxyUrl, Transport
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import UsageError

TAKEN_AS_GIVEN = (
    *("tls_ca_file", "tls_fingerprint", "proxy", "redirects", "silence", "nicehash", "keepalive"),
    *("difficulty_multiplier", "immediate_difficulty", "suggest_difficulty"),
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
    url: Annotated[PoolUrl, parsed_by(values.parse_pool_url)]
    user: Annotated[str, parsed_by(str.strip)] = ""
    password: Secret = None
    password_file: File = None
    cookie_file: File = None
    payout: Annotated[str, parsed_by(str.strip)] = ""
    algorithm: Annotated[Algorithm | None, parsed_by(parse_algorithm)] = None
    enabled: bool = True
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

    def resolve(self, algorithm: Algorithm) -> Pool:
        url, usual = self.url, transport_for(algorithm)
        if url.bare:
            url = replace(url, transport=usual)
        if (url.transport is Transport.BISMUTH) != (usual is Transport.BISMUTH):
            raise UsageError(
                f"{url} cannot be mined with {algorithm}: bismuth+tcp:// goes with Bismuth, "
                "and with nothing else"
            )
        user = on_this_host(self.user or url.user or "")
        subscribe = self.extranonce_subscribe or url.extranonce_subscribe
        self._check_tls(url)
        as_given = {name: getattr(self, name) for name in TAKEN_AS_GIVEN}
        as_given["proxy"] = url.proxy or self.proxy
        pool = Pool(url, algorithm, user, self._password(), subscribe, **as_given)
        match url.transport:
            case Transport.BISMUTH:
                return self._for_bismuth(pool)
            case Transport.NODE if pool.is_cryptonote:
                return self._for_daemon(pool)
            case Transport.NODE:
                return self._for_node(pool)
        if not user:
            raise UsageError(f"no user for {url}: give -u or set its 'user'")
        return replace(pool, rig_id=on_this_host(self.rig_id))

    def _check_tls(self, url: PoolUrl) -> None:
        if (self.tls_ca_file or self.tls_fingerprint) and not url.tls:
            raise UsageError(
                f"{url} has a certificate to check but does not use TLS: "
                "write stratum+ssl:// or https://"
            )
        if self.tls_ca_file and self.tls_fingerprint:
            raise UsageError(f"{url}: give tls_ca_file or tls_fingerprint, not both")
        check_certificates(self.tls_ca_file)

    def _for_daemon(self, pool: Pool) -> Pool:
        """Other miners take the address in -u. With --payout, that is the daemon's login."""
        if self.payout:
            return replace(pool, payout=self.payout)
        if not pool.user or pool.password != DEFAULT_PASSWORD:
            why = " (with a password, the user is the daemon's login)" if pool.user else ""
            raise UsageError(
                f"no payout address for {pool.url}{why}: give --payout or set its 'payout'"
            )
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
        given = read_secret(self.password, self.password_file)
        return next(
            text for text in (given, self.url.password, DEFAULT_PASSWORD) if text is not None
        )
