import logging
from types import SimpleNamespace

import pytest

from poolclient.model.job import Header, Outcome, Share, ShareStatus
from poolclient.outputs.log import MiningLog
from tests.builders import make_job

POOL = SimpleNamespace(url=SimpleNamespace(address="pool.example:1"), quote=str)


@pytest.mark.parametrize(("size", "shown"), [(4, "00000abc"), (8, "0000000000000abc")])
def test_a_share_is_logged_with_every_digit_of_its_nonce(caplog, size, shown):
    template = SimpleNamespace(header=lambda index: Header(bytes(40), 32, size))
    share = Share(make_job(template=template), 0, 0xABC, bytes(32), device=0)
    with caplog.at_level(logging.INFO):
        MiningLog().outcome(Outcome(share, ShareStatus.ACCEPTED), POOL, so_far=1)
    assert f"nonce {shown})" in caplog.text
