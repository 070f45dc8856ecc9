from decimal import Decimal

import pytest

from poolclient.config.values import Address
from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import SCRYPT


@pytest.fixture
async def pool():
    pool = StratumPool(SCRYPT, Decimal("0.01"), job_interval=1000)
    async with pool.listening(Address("127.0.0.1", 0)) as pool.address:
        yield pool
