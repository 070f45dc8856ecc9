"""The entry for Ergo's pools in the registry of protocols."""

from poolclient.algorithms.autolykos import FIRST_GROWTH
from poolclient.config.pool import Pool
from poolclient.config.url import STRATUM_TCP, STRATUM_TLS
from poolclient.protocols.autolykos.session import AutolykosSession
from poolclient.protocols.autolykos.testpool import AutolykosPool
from poolclient.protocols.common.stream import StreamSource
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener


class AutolykosStratum(PoolProtocol):
    schemes = STRATUM_TCP, STRATUM_TLS
    input_kind = "autolykos"
    test_pool = AutolykosPool
    login_flags = "-u WALLET.WORKER"

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        return StreamSource(pool, AutolykosSession(pool), listener)

    def advice_on_rejections(self, pool: Pool) -> str:
        return (
            "does this pool mine Ergo, with its present table? ErgoStratumServer judges every "
            f"share by the table size from before height {FIRST_GROWTH:,}"
        )


PROTOCOL = AutolykosStratum()
