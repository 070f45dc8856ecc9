from decimal import Decimal

import pytest

from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import SHA256D
from tests.test_daemon import LOOPBACK


@pytest.fixture
async def pool():
    pool = StratumPool(SHA256D, Decimal("0.0002"), job_interval=1000)
    async with pool.listening(LOOPBACK) as pool.address:
        pool.login = "-a", "sha256d", "-o", pool.address, "-u", "me", "--threads", 1
        yield pool
