"""Reads client.reconnect, a pool's request to connect again, perhaps to another address.

Anyone on the path of an unencrypted connection can forge this request, and hashrate has been stolen
that way. So by default a redirect may change only the port. A redirect never changes whether TLS is
used, and it lasts for one connection.
"""

from poolclient.config.pool import Pool, Redirects
from poolclient.config.values import parse_address
from poolclient.model.errors import UsageError
from poolclient.net.errors import ReconnectError

LONGEST_WAIT = 300


def read_reconnect(params: object, pool: Pool) -> ReconnectError:
    """Return the error that ends the connection, with the new address if it is allowed."""
    host, port, wait, *_ = [*(params if isinstance(params, list) else []), None, None, None]
    configured, asked = pool.url.address, "it asked us to connect again"
    seconds = min(wait, LONGEST_WAIT) if isinstance(wait, int) and wait > 0 else 0
    try:
        if not isinstance(host, str | None) or not isinstance(port, str | int | None):
            raise UsageError("it is not a host and a port")
        name = host or configured.host
        if ":" in name:
            name = f"[{name}]"
        address = parse_address(f"{name}:{port or configured.port}")
    except UsageError as error:
        return ReconnectError(f"{asked}, and its address is ignored: {error}", None, seconds)
    if address == configured:
        return ReconnectError(asked, None, seconds)
    same_host = address.host.lower() == configured.host.lower()
    if pool.redirects is Redirects.ANY or (same_host and pool.redirects is Redirects.SAME_HOST):
        return ReconnectError(f"it sends us on to {address}", address, seconds)
    reason = f"it asked us to move to {address}, which redirects = '{pool.redirects}' forbids"
    return ReconnectError(reason, None, seconds)
