"""Stratum V1's entry in the registry of protocols."""

from poolclient.config.pool import Pool
from poolclient.config.url import STRATUM_TCP, STRATUM_TLS
from poolclient.protocols.common.stream import StreamSource
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener
from poolclient.protocols.stratum.session import StratumSession
from poolclient.protocols.stratum.testpool.pool import StratumPool


class Stratum(PoolProtocol):
    schemes = STRATUM_TCP, STRATUM_TLS
    input_kind = "header"
    test_pool = StratumPool

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        return StreamSource(pool, StratumSession(pool), listener)

    def advice_on_rejections(self, pool: Pool) -> str:
        return self._advice(pool, "a difficulty_multiplier")

    def advice_in_flags(self, pool: Pool) -> str:
        return self._advice(pool, "a --difficulty-multiplier")

    def _advice(self, pool: Pool, setting: str) -> str:
        multiplier = f"if so, it may need {setting}, such as 256 or 65536"
        return f"{super().advice_on_rejections(pool)}; {multiplier}"


PROTOCOL = Stratum()
