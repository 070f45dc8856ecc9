"""Stratum V2's entry in the registry of protocols.

The rest of this folder is imported only when it is used, because its cryptography is slow to load.
"""

import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from poolclient.config.pool import Pool, Redirects
from poolclient.config.url import STRATUM2_TCP
from poolclient.model.errors import UsageError
from poolclient.protocols.common.stream import StreamSource
from poolclient.protocols.common.testpool.base import BasePool
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener

LONGEST_NAME = 255


class StratumV2(PoolProtocol):
    schemes = (STRATUM2_TCP,)
    input_kind = "header"
    answers_in_batches = True
    # A pool has no ping to answer, and does not repeat an unchanged job. Its redirects cannot be
    # forged, and the server that they lead to must be certified by the same authority.
    defaults: ClassVar[Mapping[str, Any]] = {"silence": 900, "redirects": Redirects.ANY}

    @cached_property
    def test_pool(self) -> type[BasePool]:  # type: ignore[override]
        from poolclient.protocols.stratum_v2.testpool.pool import StratumV2Pool

        return StratumV2Pool

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        from poolclient.protocols.stratum_v2.session import Client, StratumV2Session

        session = StratumV2Session(pool, Client(listener.hashrate, time.time))
        return StreamSource(pool, session, listener)

    def check_login(self, pool: Pool) -> Pool:
        for name, text in (("user", pool.user), ("rig_id", pool.rig_id)):
            if len(text.encode(errors="surrogateescape")) > LONGEST_NAME:
                raise UsageError(f"{pool.url} takes a {name} of at most {LONGEST_NAME} bytes")
        return super().check_login(pool)


PROTOCOL = StratumV2()
