"""Tests the built-in Bismuth pool with an independent miner that uses only hashlib."""

import asyncio
import contextlib
import hashlib
import itertools
import json
from decimal import Decimal

from poolclient.algorithms import parse_algorithm
from poolclient.config.values import Address
from poolclient.protocols.bismuth.testpool import BismuthPool
from poolclient.protocols.common.testpool.base import Code


async def test_only_a_valid_and_new_share_is_credited_and_none_is_answered():
    async def ask(*frames):
        reader, writer = await asyncio.open_connection(address.host, address.port)
        with contextlib.closing(writer):
            writer.writelines(f"{len(text):010}{text}".encode() for text in map(json.dumps, frames))
            return await reader.read()

    def solve(prefix, good=True):
        for nonce in (f"{prefix}{n}" for n in itertools.count()):
            digest = hashlib.sha224((payee + nonce + tip).encode()).hexdigest()
            is_wanted = tip[:3] in digest if good else tip[0] not in digest
            if is_wanted:
                return nonce
        raise AssertionError

    async def submit(nonce, payout="4e" * 28):
        assert await ask("block", payout, [["1.00", nonce, tip, 24, 24, 1, "w", 1, "0"]]) == b""

    pool = BismuthPool(parse_algorithm("bismuth-legacy"), Decimal(24))
    async with pool.listening(Address("127.0.0.1", 0)) as address:
        [[tip, difficulty, payee, _]] = json.loads((await ask("getwork"))[10:])
        pool.move_tip()
        for nonce in (solve("a"), solve("a"), solve("1"), solve("b", good=False)):
            await submit(nonce)
        await submit(solve("c"), payout="Bis1" + "a" * 33)

    assert (difficulty, pool.tally.accepted) == (24, 1)
    rejections = Code.DUPLICATE, Code.MALFORMED, Code.LOW_DIFFICULTY, Code.UNAUTHORIZED
    assert pool.tally.refused == dict.fromkeys(rejections, 1)


async def test_another_protocol_is_logged_in_plain_words(caplog):
    pool = BismuthPool(parse_algorithm("bismuth-legacy"), Decimal(24))
    async with pool.listening(Address("127.0.0.1", 0)) as address:
        reader, writer = await asyncio.open_connection(address.host, address.port)
        with contextlib.closing(writer):
            writer.write(b"\xad" * 10)
            assert await reader.read() == b""
    assert "it is not Bismuth's ten digits of length, followed by JSON" in caplog.text
