"""Reads a pool's URL, and names the fault in one that is malformed."""

import re
from urllib.parse import unquote

from poolclient.config.authority import parse_authority_key
from poolclient.config.url import PoolUrl
from poolclient.config.values import parse_address, parse_proxy
from poolclient.model.errors import UsageError
from poolclient.model.text import did_you_mean
from poolclient.protocols.registry import POOL_SCHEMES, SCHEMES

URL_FAULTS = {
    r"^[\"'\u2018\u201c<]": "the URL has quotes or angle brackets round it; leave them out",
    r"^\[[1-3]\]": "Rigel's [1] numbers the coins of dual mining; give one pool, without it",
    r"^-{1,2}\w+[\s=]": "the URL begins with a flag; give the URL alone",
    r"^[\w+.-]+:\\[^@]*$": "a URL has forward slashes, as in stratum+tcp://HOST:PORT",
    r"^[\w+.-]+://[\w+.-]+://": "the URL has two schemes; keep one",
    r"^[\w+.-]+:///": "the URL has a slash too many after its scheme",
    r"^[\w+.-]+://[^@/]*[\s,;]+[\w+.-]+://": "these are several URLs; give each pool its own",
    r"^[\w+.-]+\s[\s\w+.-]*://": "the URL's scheme has a space in it",
    r"^[^@]*\|[^@]*$": "only a proxy goes before a |, as in socks5:HOST:PORT|URL",
}
STRATUM2_WITH_TLS = (
    "Stratum V2 has its own encryption: write stratum2+tcp://HOST:PORT/KEY. Where Ethash miners "
    "write stratum2+ssl:// for EthereumStratum/1.0.0, write stratum+ssl:// instead"
)


def split_proxy(text: str) -> tuple[str, str]:
    """Split cgminer's `socks5:HOST:PORT|URL` into the proxy, with its "|", and the URL.

    The proxy is "" if the text has none.
    """
    # In http://USER:PASS@HOST, a "|" belongs to a node's password and does not end a proxy.
    proxy_prefix = re.fullmatch(r"(?is)\s*(socks\w*:[^|]*\||http0?:(?!//.*@)[^|]*\|)(.*)", text)
    return (proxy_prefix[1], proxy_prefix[2].strip()) if proxy_prefix else ("", text.strip())


def parse_pool_url(text: str) -> PoolUrl:
    """Parse a pool's or a node's URL, or raise UsageError with the cause.

    No error quotes the part before the last @, which may hold a password.
    """
    proxy_prefix, text = split_proxy(text)
    kind, _, proxy = proxy_prefix.removesuffix("|").partition(":")
    match = re.fullmatch(r"([\w+.-]*)://(.*)", text, re.DOTALL)
    scheme, rest = (match[1].lower(), match[2]) if match else ("stratum+tcp", text)
    for pattern, cause in URL_FAULTS.items():
        if re.search(pattern, text):
            raise UsageError(cause)
    if not match and (typo := re.match(r"([\w+]+)(:/|//|;//)|(\w+\+\w+)[:/][^@]*$", rest)):
        raise UsageError(f"'{typo[1] or typo[3]}' must be followed by ://")
    if scheme.startswith("socks"):
        raise UsageError("this is a proxy's URL: write socks5:HOST:PORT|URL, or give --proxy")
    if scheme.startswith("stratum2") and scheme not in SCHEMES:
        raise UsageError(STRATUM2_WITH_TLS)
    if scheme not in SCHEMES:
        raise UsageError(
            f"unknown URL scheme '{scheme}'{did_you_mean(scheme, SCHEMES)}; "
            f"use {POOL_SCHEMES}, or http:// for a node"
        )
    known = SCHEMES[scheme]
    login, _, rest = rest.rpartition("@")
    user, colon, password = login.partition(":")
    place, _, fragment = rest.partition("#")
    if fragment.lower() not in ("", "xnsub"):
        raise UsageError("the only option after # in a URL is #xnsub")
    place, slash, path = place.partition("/")
    if "?" in place or (path.startswith("?") and not known.is_node):
        raise UsageError("a URL takes no options after a ?; most pools take them in the password")
    authority_key = None
    if known.has_authority_key:
        authority_key, path = parse_authority_key(path.strip().removesuffix("/")), ""
    if path and not known.is_node:
        raise UsageError(
            "only a node's URL may have a path after its port; "
            "if this is a Stratum V2 pool's key, begin the URL with stratum2+tcp://"
        )
    return PoolUrl(
        address=parse_address(place, default_port=known.default_port),
        scheme=known,
        user=unquote(user) or None,
        password=unquote(password) if colon else None,
        extranonce_subscribe=bool(fragment),
        path=slash + path if path else "",
        bare=not match,
        proxy=parse_proxy(f"{kind}://{proxy.removeprefix('//')}") if proxy_prefix else None,
        authority_key=authority_key,
    )
