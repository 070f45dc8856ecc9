import pytest

from tests.solo.node import Node


@pytest.fixture
async def node():
    async with Node().listening() as node:
        yield node
