"""The entry for KawPow pools in the registry of protocols."""

from typing import cast

from poolclient.algorithms.common.dag import DagAlgorithm
from poolclient.config.pool import Pool
from poolclient.config.url import STRATUM_TCP, STRATUM_TLS
from poolclient.model.job import Job
from poolclient.protocols.common.pool_kinds import as_flags
from poolclient.protocols.common.stream import StreamSource
from poolclient.protocols.kawpow.session import KawpowSession
from poolclient.protocols.kawpow.testpool.pool import KawpowPool
from poolclient.protocols.kawpow.variants import variants_suiting, variants_with_the_same_seeds
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener


class KawpowStratum(PoolProtocol):
    schemes = STRATUM_TCP, STRATUM_TLS
    input_kind = "kawpow"
    test_pool = KawpowPool
    login_flags = "-u WALLET.WORKER"

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        return StreamSource(pool, KawpowSession(pool), listener)

    def algorithms_suiting(self, job: Job) -> list[str]:
        return variants_suiting(cast(DagAlgorithm, job.algorithm))

    def advice_on_rejections(self, pool: Pool) -> str:
        if not (others := variants_with_the_same_seeds(pool.algorithm)):
            return super().advice_on_rejections(pool)
        return (
            f"does this pool mine {pool.algorithm}? Jobs for {' and '.join(others)} look the same, "
            f"so try {as_flags(others)}"
        )


PROTOCOL = KawpowStratum()
