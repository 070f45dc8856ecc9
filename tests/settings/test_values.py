import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.config.url import HTTP, STRATUM_TLS, PoolUrl
from poolclient.config.values import (
    Address,
    ProxyUrl,
    parse_fingerprint,
    parse_listen,
    parse_proxy,
)
from poolclient.model.errors import UsageError
from poolclient.protocols import bismuth
from poolclient.settings.urls import parse_pool_url

POOL = Address("pool.example", 3333)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("stratum+tcp://pool.example:3333", PoolUrl(POOL)),
        (" STRATUM+TCP://pool.example:3333/ ", PoolUrl(POOL)),
        ("pool.example:3333", PoolUrl(POOL)),
        ("stratum+ssl://pool.example:3333", PoolUrl(POOL, STRATUM_TLS)),
        ("stratum+tls://pool.example:3333", PoolUrl(POOL, STRATUM_TLS)),
        ("stratum+tcps://pool.example:3333", PoolUrl(POOL, STRATUM_TLS)),
        ("pool.example:3333#xnsub", PoolUrl(POOL, extranonce_subscribe=True)),
        ("pool.example:3333/#xnsub", PoolUrl(POOL, extranonce_subscribe=True)),
        ("bismuth+tcp://pool.example:3333", PoolUrl(POOL, bismuth.SCHEME)),
        ("http://pool.example:3333/w/a", PoolUrl(POOL, HTTP, path="/w/a")),
        ("socks5:tor:9050|pool.example:3333", PoolUrl(POOL, proxy=ProxyUrl(Address("tor", 9050)))),
        (
            "http://me:a|b@pool.example:3333",
            PoolUrl(POOL, HTTP, "me", "a|b"),
        ),
        ("[::1]:3333", PoolUrl(Address("::1", 3333))),
        ("me.rig:p@s#s%21@pool.example:3333", PoolUrl(POOL, user="me.rig", password="p@s#s!")),
    ],
)
def test_urls_as_pools_print_them_are_understood(text, expected):
    assert parse_pool_url(text) == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("stratum+tcp://me:hunter2@pool.example", "has no port"),
        ("me:hunter2@pool.example:70000", "from 1 to 65535"),
        ("stratum+tpc://me:hunter2@pool.example:1", r"did you mean 'stratum\+tcp'"),
        ("::1:3333", "brackets"),
        ("pool..example:3333", "not HOST:PORT"),
        ("pool.example:3333:me:hunter2", "must end in a port"),
        ("pool.example:3333/me:hunter2", "only a node's URL may have a path"),
        ("me:hunter2", "must end in a port"),
        ("stratum+tcp:/pool.example:3333", "must be followed by ://"),
        ("pool.example:3333#xnsbu", "#xnsub"),
        ("", "not HOST:PORT"),
        ("stratum+tcp://:3333", "the host is missing"),
        ("stratum+tcp://stratum+tcp://pool.example:3333", "two schemes"),
        ("stratum+tcp:pool.example:3333", "must be followed by ://"),
        ("stratum+tcp:///pool.example:3333", "a slash too many"),
        (r"stratum+tcp:\\pool.example:3333", "forward slashes"),
        ("stratum tcp://pool.example:3333", "has a space in it"),
        ("pool.example 3333", "has a space in it"),
        ("'stratum+tcp://pool.example:3333'", "quotes"),
        ("-o stratum+tcp://pool.example:3333", "begins with a flag"),
        ("stratum+tcp://a:1,stratum+tcp://b:2", "several URLs"),
        ("a:1,b:2", "each pool needs a URL of its own"),
        ("[::1:3333", "closing bracket"),
        ("pool.example:3333?pass=hunter2", r"no options after a \?"),
        ("socks5://me:hunter2@tor:9050", "this is a proxy's URL"),
        ("socks4:tor:9050|pool.example:3333", "a proxy must be socks5"),
        ("tor|pool.example:3333", "only a proxy goes before"),
        ("stratum2+tcp://pool.example:3333/key", "Stratum V2"),
    ],
)
def test_a_wrong_url_names_the_cause_and_never_the_password(text, complaint):
    with pytest.raises(UsageError, match=complaint) as caught:
        parse_pool_url(text)
    assert "hunter2" not in str(caught.value)


@given(st.lists(st.sampled_from(["ssl://", "a", ":", "1", "@", "[", "]", "::1", "#", "/", "\n"])))
def test_any_url_is_refused_or_survives_being_printed(pieces):
    with contextlib.suppress(UsageError):
        url = parse_pool_url("".join(pieces))
        assert parse_pool_url(str(url)) == PoolUrl(url.address, url.tls)


@pytest.mark.parametrize("text", ["4081", ":4081", "http://127.0.0.1:4081/"])
def test_a_port_alone_listens_on_loopback(text):
    assert parse_listen(text) == Address("127.0.0.1", 4081)


@given(st.text("socks5h:/@%[]. a1\n", max_size=20) | st.text(max_size=8))
def test_any_proxy_is_refused_or_survives_being_printed(text):
    with contextlib.suppress(UsageError):
        assert parse_proxy(str(parse_proxy(text))).address == parse_proxy(text).address


@pytest.mark.parametrize("form", ["{}", "sha256 Fingerprint={}\r\n", "SHA-256: {}"])
@pytest.mark.parametrize("between", ["", ":", " "])
def test_a_fingerprint_is_read_as_tools_print_it(form, between):
    assert parse_fingerprint(form.format(between.join(["Ab"] * 32))) == b"\xab" * 32
