"""Reads the one pool that `audit` and `swarm` test, and keeps them away from other people's."""

import argparse
import asyncio
import ipaddress
from dataclasses import replace

from poolclient.cli.arguments import Parser
from poolclient.cli.mining_flags import add_pool_arguments, read_pools
from poolclient.cli.pool_flags import AddPoolFlag
from poolclient.config.pool import Pool, Redirects
from poolclient.model.errors import UsageError


def add_arguments(parser: Parser) -> None:
    add_pool_arguments(parser)
    parser.add_argument(
        "--difficulty-multiplier",
        action=AddPoolFlag,
        metavar="N",
        help="for a Stratum V1 pool with another difficulty 1: 256, 65536 or 1/256 (default: 1)",
    )
    parser.add_argument(
        "--my-pool", action="store_true", help="state that you run this pool, if it is not loopback"
    )


async def own_pool(options: argparse.Namespace) -> Pool:
    """Return the pool that the flags name, or raise UsageError if it may be someone else's.

    The pool's redirects are never followed, because they could lead to any server.
    """
    pools = await asyncio.to_thread(lambda: read_pools(options).resolve_pools())
    if len(pools) > 1:
        raise UsageError("only one pool can be tested at a time: give one -o")
    (pool,) = pools
    if pool.url.scheme.is_node:
        raise UsageError(f"{pool.url} is a node's address, and this command tests only pools")
    if not options.my_pool and (pool.proxy or not _is_loopback(pool.url.address.host)):
        where = "is reached through a proxy" if pool.proxy else "is not a loopback address"
        raise UsageError(
            f"{pool.url} {where}, and this command would get you banned at someone else's pool; "
            "if you run this pool, say so with --my-pool"
        )
    return replace(pool, redirects=Redirects.NONE)


def _is_loopback(host: str) -> bool:
    """Tell whether a host is loopback, without a lookup, whose answer could change later."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
