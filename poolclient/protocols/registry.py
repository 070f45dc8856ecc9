"""The registry of protocols. Each folder that is listed here has a `protocol.PROTOCOL`.

A URL with no scheme means the first scheme of the first protocol that carries its algorithm.
"""

import importlib

from poolclient.algorithms import family_of
from poolclient.config.pool import Pool
from poolclient.config.url import Scheme
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.protocols.common.testpool.base import BasePool
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener

FOLDERS = (
    "stratum",
    "stratum_v2",
    "cryptonote",
    "kawpow",
    "bismuth",
    "ethash",
    "autolykos",
    "bitcoin_rpc",
    "cryptonote_rpc",
    "kawpow_rpc",
    "ethash_rpc",
    "autolykos_rpc",
)

PROTOCOLS: list[PoolProtocol] = [
    importlib.import_module(f"poolclient.protocols.{folder}.protocol").PROTOCOL
    for folder in FOLDERS
]
SCHEMES = {
    name: scheme
    for protocol in PROTOCOLS
    for scheme in protocol.schemes
    for name in (scheme.name, *scheme.aliases)
}
POOL_SCHEMES = ", ".join(
    f"{scheme.name}://"
    for scheme in dict.fromkeys(SCHEMES.values())
    if scheme.is_advertised and not scheme.is_node
)
"""The URL schemes of pools (but not of nodes), formatted for help texts."""


def protocols_for(algorithm: Algorithm) -> list[PoolProtocol]:
    """List the protocols that carry an algorithm, the usual one first."""
    return [each for each in PROTOCOLS if each.input_kind == family_of(algorithm).input_kind]


def protocol_of(pool: Pool) -> PoolProtocol:
    """Return the protocol for a pool's URL scheme and algorithm, or raise UsageError."""
    protocols = protocols_for(pool.algorithm)
    for protocol in protocols:
        if pool.url.scheme in protocol.schemes:
            return protocol
    schemes = (scheme for each in protocols for scheme in each.schemes if scheme.is_advertised)
    fitting = ", ".join(f"{scheme.name}://" for scheme in schemes)
    raise UsageError(f"{pool.url} cannot be mined with {pool.algorithm}, which goes with {fitting}")


def source_for(pool: Pool, listener: SourceListener) -> Source:
    return protocol_of(pool).source(pool, listener)


def pool_type(algorithm: Algorithm, scheme: Scheme | None = None) -> type[BasePool]:
    """Return the class of the built-in test pool for an algorithm, or raise UsageError.

    Without a scheme, that is the pool of the algorithm's usual protocol.
    """
    for protocol in protocols_for(algorithm):
        if (scheme is None or scheme in protocol.schemes) and protocol.test_pool:
            return protocol.test_pool
    wanted = f"{scheme.name}:// " if scheme else ""
    raise UsageError(f"there is no built-in {wanted}pool for {algorithm}")
