import asyncio
import contextlib
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.algorithms import parse_algorithm
from poolclient.config.pool import Pool
from poolclient.model.job import Share
from poolclient.net.errors import SourceError
from poolclient.protocols.bismuth import source as optipool
from poolclient.settings.urls import parse_pool_url
from tests.programs import until
from tests.protocols.damage import JSON

BISMUTH, PAYOUT = parse_algorithm("bismuth-legacy"), "4e" * 28
POOL = Pool(parse_pool_url("bismuth+tcp://pool"), BISMUTH, "attic", payout=PAYOUT)
WORK = ["7a" * 28, 56, "0b" * 28, 56]


def job_of(*work, before=None):
    return optipool.read_job(POOL, [list(work)], before)


def test_a_share_goes_in_the_nine_fields_that_the_pool_reads():
    job = job_of(*WORK)
    share = Share(job, 3, 0x0123CDEF, bytes.fromhex("1" + "7a" * 4 + "e" * 47), 2)
    command, payout, [fields] = optipool.submission(POOL, share, 5e6, 1700000000.126)
    assert (command, payout, fields[0]) == ("block", PAYOUT, "1700000000.13")
    assert fields[2:] == ["7a" * 28, 56, 65, 5000, "attic", 1, "2"]
    assert re.fullmatch("a[0-9a-f]{43}0000000000000003abcdmnop", fields[1])


def test_the_nonce_prefix_is_kept_for_one_block_and_never_reused_for_another():
    first = job_of(*WORK)
    harder = job_of(WORK[0], 60, WORK[2], 60, before=first)
    assert (harder.template, harder.clean) == (first.template, False)
    others = job_of("8b" * 28, *WORK[1:], before=first), job_of(*WORK)
    assert len({job.template.header(0).data[56:124] for job in (first, *others)}) == 3


def test_a_share_counts_at_the_lower_difficulty_and_fractions_are_dropped():
    job = job_of(WORK[0], 70, WORK[2], 65.9)
    assert (job.target.difficulty, job.network_target.difficulty) == (65, 65)
    assert job_of(*WORK).network_target is None


@given(st.integers(0, 3), JSON)
def test_damaged_work_is_refused_or_can_be_mined(at, value):
    with contextlib.suppress(SourceError):
        job = job_of(*WORK[:at], value, *WORK[at + 1 :])
        assert len(job.template.header(0).data) == 180
        assert job.target.expected_hashes >= 1


@pytest.fixture
async def pool(stage, monkeypatch):
    monkeypatch.setattr(optipool, "POLL_SECONDS", 0.01)

    async def serve(reader, writer):
        with contextlib.closing(writer):
            request = await reader.read(2**16)
            if request == b'0000000009"getwork"':
                writer.write(serve.reply)
            else:
                serve.shares.append(request)

    text = json.dumps([WORK])
    serve.reply, serve.shares = f"{len(text):010}{text}".encode(), []
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    url = parse_pool_url(f"bismuth+tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    stage.connect(Pool(url, BISMUTH, "attic", payout=PAYOUT))
    yield serve
    await stage.disconnect()
    server.close()


async def test_a_share_is_sent_in_frames_and_counts_as_unanswered(stage, pool):
    stage.pools.submit(Share(await stage.first_job(), 0, 0, bytes(28), 0))
    assert await stage.statuses(1) == ["unanswered"]
    assert pool.shares[0].startswith(b'0000000007"block"0000000058"4e4e')
    assert len(stage.jobs) == 1


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [(b"", "malformed work"), (b"HTTP/1.1 400 no", "not a frame"), (b"9" * 10, "longer than")],
)
async def test_a_wrong_reply_is_named_and_retried(stage, pool, reply, complaint):
    good, pool.reply = pool.reply, reply
    assert complaint in await until(lambda: stage.pools.reports[0].error)
    pool.reply = good
    await until(lambda: any(stage.jobs))
