"""Opens connections for every protocol, with TLS, the proxy, timeouts and readable errors.

Each connection resolves the host name again and tries every address. A connection never falls back
from TLS to plain text, or from the proxy to a direct connection.
"""

import asyncio
import contextlib
import functools
import hashlib
import socket
import ssl
import time
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import aiohttp
import aiohttp_socks
import python_socks
from python_socks.async_.asyncio import Proxy

from poolclient.config.pool import Pool
from poolclient.config.values import Address, ProxyUrl
from poolclient.model.errors import cause_of
from poolclient.net.errors import CONNECTION_BROKEN, SourceError
from poolclient.system.sockets import keep_alive

CONNECT_SECONDS = 15
NEXT_ADDRESS_SECONDS = 0.25
REPLY_SECONDS = 40
TRUST_SECONDS = 60

PROXY_ERRORS = tuple(
    getattr(module, name)
    for module in (python_socks, aiohttp_socks)
    for name in ("ProxyError", "ProxyConnectionError", "ProxyTimeoutError")
)


class _Pin(aiohttp.Fingerprint):
    def check(self, transport: asyncio.WriteTransport) -> None:
        """Abort the connection and raise SourceError unless its certificate is the pinned one.

        The check runs after the TLS handshake, before any request is sent.
        """
        found = hashlib.sha256(transport.get_extra_info("ssl_object").getpeercert(True))
        if found.digest() != self.fingerprint:
            transport.abort()
            raise SourceError(
                f"its TLS certificate is not the pinned one: its SHA-256 is {found.hexdigest()}"
            )


def describe(error: OSError) -> str:
    """Describe a network error in words for the operator."""
    if isinstance(error, ssl.SSLCertVerificationError):
        why = error.verify_message.rstrip(".")
        cure = "--tls-fingerprint or tls_fingerprint can pin it"
        return f"its TLS certificate is not trusted: {why} ({cure})"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason}"
    if isinstance(error, socket.gaierror):
        return f"cannot look up its name: {error.strerror}"
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return cause_of(error)


@contextlib.contextmanager
def proxy_errors(pool: Pool) -> Iterator[None]:
    """Turn an error from the SOCKS libraries into a SourceError that names the proxy."""
    try:
        yield
    except PROXY_ERRORS as error:
        is_down = type(error).__name__ == "ProxyConnectionError"
        raise SourceError(
            f"the proxy {pool.proxy} failed: {'it cannot be reached' if is_down else error}"
        ) from None


async def open_stream(
    pool: Pool, address: Address
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Connect to `address` with the pool's proxy and TLS settings.

    Raises OSError or SourceError.
    """
    async with asyncio.timeout(CONNECT_SECONDS):
        options: dict[str, Any] = {"host": address.host, "port": address.port}
        options["happy_eyeballs_delay"] = NEXT_ADDRESS_SECONDS
        if pool.proxy:
            with proxy_errors(pool):
                proxied = await Proxy(**_socks(pool.proxy)).connect(address.host, address.port)
            options = {"sock": proxied}
        if pool.url.tls:
            options |= {"ssl": _tls_context(pool), "server_hostname": address.host}
        try:
            reader, writer = await asyncio.open_connection(**options)
        except (*CONNECTION_BROKEN, ssl.SSLError) as error:
            if not pool.url.tls or isinstance(error, ssl.SSLCertVerificationError):
                raise
            raise SourceError(f"{describe(error)}; is this a TLS port?") from None
    if pool.tls_fingerprint:
        _Pin(pool.tls_fingerprint).check(writer.transport)
    with contextlib.suppress(OSError, AttributeError):  # The socket may be closed already.
        keep_alive(writer.get_extra_info("socket"))
    return reader, writer


def http_connector(pool: Pool) -> aiohttp.TCPConnector:
    """Make an aiohttp connector for one request, with the pool's proxy and TLS settings."""
    trust: Any = _tls_context(pool) if pool.tls_ca_file else True
    if pool.tls_fingerprint:
        trust = _Pin(pool.tls_fingerprint)
    if pool.proxy:
        return aiohttp_socks.ProxyConnector(**_socks(pool.proxy), ssl=trust)
    return aiohttp.TCPConnector(ssl=trust, happy_eyeballs_delay=NEXT_ADDRESS_SECONDS)


def _socks(proxy: ProxyUrl) -> dict[str, Any]:
    """Return the SOCKS5 options for a proxy.

    The proxy resolves the pool's host name, so that this machine sends no DNS query for it.
    """
    place = {"host": proxy.address.host, "port": proxy.address.port, "rdns": True}
    login = {"username": proxy.user, "password": proxy.password}
    return {"proxy_type": python_socks.ProxyType.SOCKS5, **place, **login}


def _tls_context(pool: Pool) -> ssl.SSLContext:
    """Return the pool's TLS context, which connections share because it is slow to load.

    It is loaded anew when the pool's CA file changes, and each minute for the system's store.
    """
    changed_at = pool.tls_ca_file.stat().st_mtime_ns if pool.tls_ca_file else 0
    edition = changed_at, int(time.monotonic() // TRUST_SECONDS)
    return _load_tls_context(pool.tls_ca_file, bool(pool.tls_fingerprint), edition)


@functools.lru_cache(maxsize=8)
def _load_tls_context(ca_file: Path | None, is_pinned: bool, edition: Hashable) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=ca_file)
    if is_pinned:  # A pinned fingerprint replaces the CA and host name checks.
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
