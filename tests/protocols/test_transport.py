"""Tests TLS, SOCKS5 and host names with several addresses, for Stratum pools and for nodes."""

import asyncio
import contextlib
import socket
import ssl
import subprocess
from dataclasses import replace

import pytest
from aiohttp import web

from poolclient.config.pool import Pool
from poolclient.config.values import Address, parse_fingerprint, parse_proxy
from poolclient.engine.link import first_job
from poolclient.model.errors import FatalError
from poolclient.net.transport import open_stream
from poolclient.settings.urls import parse_pool_url
from tests.builders import SHA256D
from tests.programs import free_ports, require, start_until_closed, until
from tests.protocols.node.stage import Node, work
from tests.protocols.test_failover import GREETING
from tests.systems import IS_WINE

NAME = "pool.test"


def openssl(line):
    return subprocess.run(
        [require("openssl"), *line.split()], check=True, capture_output=True
    ).stdout


class Certificate:
    def __init__(self, folder, days):
        self.pem, self.names = folder / f"{days}.pem", []
        key, request, extensions = folder / "key", folder / "request", folder / "extensions"
        extensions.write_text(f"subjectAltName=DNS:{NAME}")
        curve = "-newkey ec -pkeyopt ec_paramgen_curve:P-256"
        openssl(f"req -new {curve} -nodes -subj /CN={NAME} -keyout {key} -out {request}")
        openssl(
            f"x509 -req -in {request} -key {key} -days {days} -extfile {extensions} -out {self.pem}"
        )
        self.pin = parse_fingerprint(
            openssl(f"x509 -in {self.pem} -noout -fingerprint -sha256").decode()
        )
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.context.load_cert_chain(self.pem, key)
        self.context.sni_callback = lambda _, name, __: self.names.append(name)


@pytest.fixture
def addresses(monkeypatch):
    """Return the list of addresses that NAME resolves to. NAME never reaches a real resolver."""
    hosts, real = ["127.0.0.1"], socket.getaddrinfo

    def look_up(host, *more, **options):
        found = hosts if host == NAME else [host]
        return [entry for each in found for entry in real(each, *more, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return hosts


@pytest.fixture(params=["stratum", "node"])
async def serve(request, addresses):
    """Return a function that starts a server and returns the Pool settings for that server.

    `serve.heard` lists what the server has received.
    """

    async def greet(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            writer.write(GREETING)
            start.heard.append(await reader.read())

    async def start(certificate=None, tls=None, host=NAME):
        context = certificate.context if certificate else None
        if tls is None:
            tls = certificate is not None
        if request.param == "node":
            server = await asyncio.get_running_loop().create_server(
                web.Server(node.handle), "127.0.0.1", 0, ssl=context
            )
        else:
            server = await asyncio.start_server(greet, "127.0.0.1", 0, ssl=context)
        stack.callback(server.close)
        plain, secure = ("http", "https") if request.param == "node" else ("tcp", "ssl")
        scheme = secure if tls else plain
        return Pool(
            parse_pool_url(f"{scheme}://{host}:{server.sockets[0].getsockname()[1]}"), SHA256D, "me"
        )

    node = Node()
    node.answers, start.heard = {"getwork": work(bytes(80))}, node.calls
    with contextlib.ExitStack() as stack:
        yield start


@pytest.mark.slow
async def test_tls_sends_the_servers_name_and_trusts_only_what_it_is_told_to(serve, tmp_path):
    certificate = Certificate(tmp_path, days=1)
    pool = await serve(certificate)
    with pytest.raises(FatalError, match="not trusted: self-signed"):
        await first_job(pool)
    assert await first_job(replace(pool, tls_ca_file=certificate.pem))
    assert set(certificate.names) == {NAME}
    with pytest.raises(FatalError, match=r"not trusted.*mismatch"):
        await first_job(
            replace(await serve(certificate, host="127.0.0.1"), tls_ca_file=certificate.pem)
        )


@pytest.mark.slow
async def test_an_expired_certificate_is_named_and_only_its_own_pin_lets_it_pass(serve, tmp_path):
    expired = Certificate(tmp_path, days=-1)
    pool = await serve(expired)
    with pytest.raises(FatalError, match=r"has expired.*tls_fingerprint"):
        await first_job(replace(pool, tls_ca_file=expired.pem))
    with pytest.raises(FatalError, match=f"not the pinned one: its SHA-256 is {expired.pin.hex()}"):
        await first_job(replace(pool, tls_fingerprint=bytes(32)))
    assert not any(serve.heard)
    assert await first_job(replace(pool, tls_fingerprint=expired.pin))


async def test_tls_never_drops_to_plain_text(serve):
    with pytest.raises(FatalError, match="TLS"):
        await first_job(await serve(tls=True))
    assert "mining" not in str(serve.heard)
    assert "getwork" not in str(serve.heard)


async def test_every_address_of_a_name_is_tried_and_it_is_looked_up_anew(serve, addresses):
    pool = await serve()
    with socket.socket() as unused:
        unused.bind(("127.0.0.2", pool.url.address.port))
        addresses[:] = ["127.0.0.2"]
        with pytest.raises(FatalError, match="refused"):
            await first_job(pool)
        addresses.append("127.0.0.1")
        assert await first_job(pool)


@pytest.mark.slow
async def test_a_socks5_proxy_carries_tls_and_is_never_bypassed(serve, tmp_path):
    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    certificate, (port,) = Certificate(tmp_path, days=1), free_ports(1)
    pool = replace(await serve(certificate, host="127.0.0.1"), tls_fingerprint=certificate.pin)
    through = replace(pool, proxy=parse_proxy(f"socks5://me:s%40cret@127.0.0.1:{port}"))
    with contextlib.ExitStack() as stack:
        options = f"-i 127.0.0.1 -p {port} -u me -P s@cret"
        start_until_closed(stack, [require("microsocks"), *options.split()])
        await until(is_up)
        assert await first_job(through)
        with pytest.raises(FatalError, match="not the pinned one"):
            await first_job(replace(through, tls_fingerprint=bytes(32)))
        with pytest.raises(FatalError, match=r"the proxy socks5://127.0.0.1:\d+ failed: .*auth"):
            await first_job(replace(pool, proxy=parse_proxy(f"me:wrong@127.0.0.1:{port}")))
    with pytest.raises(FatalError, match=r"the proxy .* failed"):
        await first_job(through)


async def test_a_proxy_that_is_not_listening_is_named_in_the_error(serve):
    pool, (port,) = await serve(), free_ports(1)
    with pytest.raises(FatalError) as failure:
        await first_job(replace(pool, proxy=parse_proxy(f"127.0.0.1:{port}")))
    assert str(failure.value) == f"the proxy socks5://127.0.0.1:{port} failed: it cannot be reached"
    assert not serve.heard


async def test_the_proxy_is_given_the_name_to_look_up(serve):
    async def listen(reader, writer):
        await reader.read(100)
        writer.write(b"\x05\x00")
        asked.append(await reader.read(100))
        writer.close()

    asked = []
    async with await asyncio.start_server(listen, "127.0.0.1", 0) as server:
        proxy = parse_proxy(str(Address(*server.sockets[0].getsockname())))
        with pytest.raises(FatalError, match="proxy"):
            await first_job(replace(await serve(), proxy=proxy))
    assert NAME.encode() in asked[0]


@pytest.mark.skipif(IS_WINE, reason="Wine 8 lacks the options that time keep-alives")
async def test_a_path_that_drops_every_packet_is_given_up_by_the_system_in_a_minute(serve):
    pool = await serve()
    _, writer = await open_stream(pool, pool.url.address)
    with contextlib.closing(writer):
        option = writer.get_extra_info("socket").getsockopt
        names = socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT
        idle, interval, count = (option(socket.IPPROTO_TCP, name) for name in names)
        assert option(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert idle + interval * count == 60
