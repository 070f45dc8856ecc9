"""The CryptoNote pool protocol's entry in the registry of protocols."""

from dataclasses import replace

from poolclient.config.pool import Pool
from poolclient.config.url import STRATUM_TCP, STRATUM_TLS
from poolclient.protocols.common.stream import StreamSource
from poolclient.protocols.cryptonote.session import CryptoNoteSession
from poolclient.protocols.cryptonote.testpool import CryptoNotePool
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener


class CryptoNote(PoolProtocol):
    schemes = STRATUM_TCP, STRATUM_TLS
    input_kind = "blob"
    test_pool = CryptoNotePool

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        return StreamSource(pool, CryptoNoteSession(pool), listener)

    def with_worker(self, pool: Pool, worker: str) -> Pool:
        """Send the name in its own field, since these pools read a difficulty after a dot."""
        return replace(pool, rig_id=pool.rig_id or worker)

    def advice_on_rejections(self, pool: Pool) -> str:
        cure = "If it mines another variant, name that algorithm with -a"
        return f"does this pool mine {pool.algorithm}? {cure}"


PROTOCOL = CryptoNote()
