"""The Ethash pools' entry in the registry of protocols."""

from dataclasses import replace
from typing import cast

from poolclient.algorithms.common.dag import DagAlgorithm
from poolclient.config.pool import EthashDialect, Pool
from poolclient.config.url import STRATUM_TCP, STRATUM_TLS, Scheme
from poolclient.model.job import Job
from poolclient.protocols.ethash.source import EthashSource
from poolclient.protocols.ethash.testpool import EthashPool
from poolclient.protocols.ethash.work import (
    advice_on_the_algorithm,
    algorithms_with_seed,
    dialect_for,
)
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener


def _schemes(*names: str) -> tuple[Scheme, Scheme]:
    """Make the schemes, without and with TLS, by which other miners name one dialect."""
    plain = [f"{name}+tcp" for name in names]
    secure = [f"{name}+{suffix}" for name in names for suffix in ("ssl", "tls", "tls12")]
    return (
        Scheme(plain[0], tuple(plain[1:]), is_advertised=False),
        Scheme(secure[0], tuple(secure[1:]), tls=True, is_advertised=False),
    )


DIALECT_SCHEMES = {
    **dict.fromkeys(_schemes("stratum1", "ethproxy"), EthashDialect.ETH_PROXY),
    **dict.fromkeys(_schemes("ethstratum", "nicehash"), EthashDialect.ETHEREUM_STRATUM),
}


class Ethash(PoolProtocol):
    schemes = STRATUM_TCP, STRATUM_TLS, *DIALECT_SCHEMES
    input_kind = "ethash"
    test_pool = EthashPool
    login_flags = "-u WALLET.WORKER"

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        return EthashSource(_with_dialect(pool), listener)

    def check_login(self, pool: Pool) -> Pool:
        return _with_dialect(super().check_login(pool))

    def algorithms_suiting(self, job: Job) -> list[str]:
        return algorithms_with_seed(cast(DagAlgorithm, job.algorithm).seed, job.height)

    def advice_on_rejections(self, pool: Pool) -> str:
        return advice_on_the_algorithm(pool.algorithm)


def _with_dialect(pool: Pool) -> Pool:
    """Apply the dialect that the URL names, or that the algorithm needs. Raises UsageError."""
    named = DIALECT_SCHEMES.get(pool.url.scheme, pool.dialect)
    return replace(pool, dialect=dialect_for(pool.algorithm, named))


PROTOCOL = Ethash()
