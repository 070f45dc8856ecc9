"""Decides which HTTP requests are allowed. `admit` makes every such decision.

Any web page that the operator opens can send requests to this machine. Such a request has a foreign
Origin header. If the page's author has pointed its host name at this machine (DNS rebinding), the
request has a foreign Host header. Both headers are therefore checked.
"""

import hmac
import ipaddress
import os
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from aiohttp import web

from poolclient.model.text import printable

LONGEST_BODY = 2**16
PRIVATE_DOMAINS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
"""No public name can be registered under these suffixes, so DNS rebinding cannot use them."""


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    hosts: frozenset[str] = frozenset()
    owner_token: str | None = field(default=None, repr=False)


def admit(request: web.BaseRequest, access: Access) -> None:
    """Raise an HTTP error unless the request is allowed. Only GET and HEAD need no token."""
    is_read = request.method in ("GET", "HEAD")
    if (request.content_length or 0) > LONGEST_BODY:
        raise web.HTTPRequestEntityTooLarge(LONGEST_BODY, request.content_length or 0)
    _check_names(request, access, is_read)
    if is_read or carries(request, access.owner_token):
        return
    if not access.token:
        raise web.HTTPForbidden(
            text="until http.token is set, only the daemon's own user may control it; "
            "for a browser, that user's 'poolclient dashboard' prints a link\n"
        )
    if not carries(request, access.token):
        challenge = {"WWW-Authenticate": "Bearer"}
        raise web.HTTPUnauthorized(text="the token is wrong or missing\n", headers=challenge)


def carries(request: web.BaseRequest, token: str | None) -> bool:
    offered = os.fsencode(request.headers.get("Authorization", ""))
    return bool(token) and hmac.compare_digest(offered, os.fsencode(f"Bearer {token}"))


def _check_names(request: web.BaseRequest, access: Access, is_read: bool) -> None:
    """Refuse a request whose Host is not this machine's, or whose Origin is another site's.

    A GET or HEAD that arrives at a non-loopback address may have any Host, since a metrics scraper
    may know this machine by any name.
    """
    host, origin = request.headers.get("Host", "localhost"), request.headers.get("Origin")
    local = _address(request.get_extra_info("sockname", ("127.0.0.1",))[0])
    is_public_read = is_read and local is not None and not local.is_loopback
    if not (is_public_read or _is_ours(name := _name_in(f"//{host}"), access)):
        raise web.HTTPForbidden(text=f"the host '{printable(name)}' is not in http.hosts\n")
    is_own_page = origin is None or origin.partition("://")[2].lower() == host.lower()
    if not (is_own_page or _name_in(origin or "") in access.hosts):
        raise web.HTTPForbidden(text="requests from another site's pages are refused\n")


def _is_ours(name: str, access: Access) -> bool:
    is_private = name.endswith(PRIVATE_DOMAINS) or (name != "" and "." not in name)
    known = name in access.hosts or name == socket.gethostname().lower()
    return is_private or known or _address(name) is not None


def _name_in(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return ""


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None
