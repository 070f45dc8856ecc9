"""A pool's request to connect again, perhaps elsewhere.

Anyone on the path of a plain connection can send one, and thieves have. So by default it may change
only the port. It never changes whether TLS is used, and it lasts for one connection.
"""

from poolclient.config.pool import Pool, Redirects
from poolclient.config.values import parse_address
from poolclient.model.errors import UsageError
from poolclient.net.errors import ReconnectError

LONGEST_WAIT = 300


def read_reconnect(params: object, pool: Pool) -> ReconnectError:
    host, port, wait, *_ = [*(params if isinstance(params, list) else []), None, None, None]
    home, asked = pool.url.address, "it asked us to connect again"
    seconds = min(wait, LONGEST_WAIT) if isinstance(wait, int) and wait > 0 else 0
    try:
        if not isinstance(host, str | None) or not isinstance(port, str | int | None):
            raise UsageError("it is not a host and a port")
        name = host or home.host
        address = parse_address(f"{f'[{name}]' if ':' in name else name}:{port or home.port}")
    except UsageError as error:
        return ReconnectError(f"{asked}, and its address is ignored: {error}", None, seconds)
    if address == home:
        return ReconnectError(asked, None, seconds)
    same_host = address.host.lower() == home.host.lower()
    if pool.redirects is Redirects.ANY or (same_host and pool.redirects is Redirects.SAME_HOST):
        return ReconnectError(f"it sends us on to {address}", address, seconds)
    refusal = f"it asked us to move to {address}, which redirects = '{pool.redirects}' forbids"
    return ReconnectError(refusal, None, seconds)
