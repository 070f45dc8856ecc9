"""Tests the built-in Stratum V2 pool with a miner that builds its own headers."""

import asyncio
import contextlib
import itertools
import socket
import struct
import time
from dataclasses import replace
from decimal import Decimal

import pytest

from poolclient.config.pool import Pool
from poolclient.config.url import PoolUrl
from poolclient.config.values import Address, parse_proxy
from poolclient.engine.link import first_job
from poolclient.model.errors import FatalError, UsageError
from poolclient.protocols.stratum_v2 import messages as m
from poolclient.protocols.stratum_v2.connection import MinerConnection
from poolclient.protocols.stratum_v2.testpool.pool import StratumV2Pool
from tests.builders import SHA256D
from tests.known import double_sha256
from tests.programs import free_ports, require, start_until_closed, until

LOOPBACK = Address("127.0.0.1", 0)
TARGET = (0xFFFF << 208) * 10**9
SETUP = m.SetupConnection(0, 2, 2, 0, "", 0, "", "", "", "")
OPEN = m.OpenExtendedMiningChannel(1, "me", 1, 2**256 - 1, 4)


class Miner:
    def __init__(self, pool, reader, writer):
        self.pool, self.reader, self.writer, self.unread = pool, reader, writer, []
        self.connection = MinerConnection(pool.authority_key, time.time)
        self.nonces = itertools.count()
        writer.write(self.connection.greeting)

    async def read(self):
        """Return the pool's next message, or None if it has hung up."""
        while not self.unread and (data := await self.reader.read(4096)):
            self.unread += self.connection.receive(data)
        return self.unread.pop(0) if self.unread else None

    async def ask(self, *messages):
        self.writer.write(b"".join(map(self.connection.seal, messages)))
        return await self.read()

    async def log_in(self):
        await self.ask(SETUP)
        self.opened, self.job, self.tip = await self.ask(OPEN), await self.read(), await self.read()
        return self

    def share(self, good=True, version=0x20000000):
        job, tip = self.job, self.tip
        root = double_sha256(
            job.coinbase_prefix + self.opened.prefix + b"mine" + job.coinbase_suffix
        )
        for branch in job.merkle_path:
            root = double_sha256(root + branch)
        for nonce in self.nonces:
            fields = version, tip.prev_hash, root, tip.min_ntime, tip.nbits, nonce
            digest = double_sha256(struct.pack("<I32s32s3I", *fields))
            if (int.from_bytes(digest, "little") <= TARGET) == good:
                head = self.opened.channel, nonce, job.job, nonce
                return m.SubmitSharesExtended(*head, tip.min_ntime, version, b"mine")
        raise AssertionError


@pytest.fixture
async def connect():
    async def connect(**options):
        pool = StratumV2Pool(SHA256D, Decimal("1e-9"), 1000, **options)
        address = await stack.enter_async_context(pool.listening(LOOPBACK))
        miner = Miner(pool, *await asyncio.open_connection(address.host, address.port))
        stack.callback(miner.writer.close)
        miner.url = pool.url(address)
        await miner.read()
        return miner

    async with contextlib.AsyncExitStack() as stack:
        yield connect


async def test_each_broken_rule_has_its_code(connect):
    miner = await (await connect()).log_in()
    good = miner.share(version=0x3FFFE000)
    assert await miner.ask(good) == m.SubmitSharesSuccess(good.channel, good.sequence, 1, 0)
    for share, code in [
        (good, "duplicate-share"),
        (miner.share(good=False), "difficulty-too-low"),
        (miner.share(version=0x20001000), "invalid-non-rollable-version-bit"),
        (replace(good, job=999), "invalid-job-id"),
        (replace(good, channel=999), "invalid-channel-id"),
        (replace(good, ntime=good.ntime - 1), "invalid-ntime"),
        (replace(good, ntime=good.ntime + 400), "invalid-ntime"),
        (replace(good, extranonce=b"min"), "bad-extranonce-size"),
        (m.SubmitSharesStandard(*list(vars(good).values())[:-1]), "invalid-channel-type"),
    ]:
        assert await miner.ask(share) == m.SubmitSharesError(share.channel, share.sequence, code)
    assert (miner.pool.tally.accepted, miner.pool.tally.refused.total()) == (1, 9)


async def test_it_batches_acceptances_but_refuses_at_once(connect):
    miner = await (await connect(batch=3, fixed_version=True)).log_in()
    first_answer = await miner.ask(miner.share(), miner.share(), miner.share(version=0x20002000))
    assert first_answer.code == "invalid-non-rollable-version-bit"
    last = miner.share()
    assert await miner.ask(last) == m.SubmitSharesSuccess(last.channel, last.sequence, 3, 0)


async def test_it_can_send_a_blocks_job_early_and_to_the_group(connect):
    miner = await (await connect(groups=True, future_jobs=True)).log_in()
    early, stale = await miner.read(), miner.share()
    miner.pool.move_tip()
    miner.job, miner.tip, _ = early, await miner.read(), await miner.read()
    assert (early.min_ntime, miner.tip.job) == (None, early.job)
    assert early.channel == miner.tip.channel == miner.opened.group != miner.opened.channel
    assert (await miner.ask(stale)).code == "stale-share"
    assert (await miner.ask(miner.share())).count == 1


async def test_a_started_job_keeps_its_target_when_the_miner_asks_for_a_harder_one(connect):
    miner = await (await connect()).log_in()
    channel = miner.opened.channel
    assert (await miner.ask(m.UpdateChannel(channel, 0, 5))).code == "invalid-nominal-hashrate"
    assert await miner.ask(m.UpdateChannel(channel, 1, 5)) == m.SetTarget(channel, 5)
    assert (await miner.ask(miner.share())).count == 1


async def test_each_refused_channel_has_its_code(connect):
    miner = await connect()
    await miner.ask(SETUP)
    for change, code in [
        ({"user": ""}, "unknown-user"),
        ({"hash_rate": float("nan")}, "invalid-nominal-hashrate"),
        ({"max_target": 0}, "max-target-out-of-range"),
        ({"min_extranonce_size": 5}, "min-extranonce-size-too-large"),
    ]:
        assert await miner.ask(replace(OPEN, **change)) == m.OpenMiningChannelError(1, code)


@pytest.mark.parametrize(
    ("first", "answer"),
    [
        (OPEN, None),
        (replace(SETUP, flags=6), m.SetupConnectionError(2, "unsupported-feature-flags")),
        (replace(SETUP, min_version=3), m.SetupConnectionError(0, "protocol-version-mismatch")),
    ],
)
async def test_a_wrong_opening_ends_the_connection(connect, first, answer):
    miner = await connect()
    assert (await miner.ask(first), await miner.read()) == (answer, None)


async def test_a_v1_miner_is_pointed_to_v2(connect):
    url = PoolUrl((await connect()).url.address)
    with pytest.raises(FatalError, match="A Stratum V2 port takes"):
        await first_job(Pool(url, SHA256D, "me"))


def test_the_authoritys_secret_fixes_the_url():
    pool = StratumV2Pool(SHA256D, Decimal(1), authority_secret=b"\x11" * 32)
    key = "9bETSCePTP78FSzHkRDjnqAh1rd3ZDKa9w39aU35hzrcLDvVKLS"
    assert pool.url(Address("here", 1)).with_key == f"stratum2+tcp://here:1/{key}"
    with pytest.raises(UsageError, match="not a valid secp256k1 key"):
        StratumV2Pool(SHA256D, Decimal(1), authority_secret=bytes(32))


@pytest.mark.slow
async def test_it_is_reached_through_a_socks5_proxy_and_never_around_it(connect):
    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    (port,) = free_ports(1)
    pool = Pool((await connect()).url, SHA256D, "me", proxy=parse_proxy(f"127.0.0.1:{port}"))
    with contextlib.ExitStack() as stack:
        start_until_closed(stack, [require("microsocks"), "-i", "127.0.0.1", "-p", str(port)])
        await until(is_up)
        assert (await first_job(pool)).target.value == TARGET
    with pytest.raises(FatalError, match="proxy"):
        await first_job(pool)
