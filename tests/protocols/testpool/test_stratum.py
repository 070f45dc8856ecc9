"""Tests the built-in Stratum pool with an independent miner that breaks one rule at a time."""

import asyncio
import contextlib
import json
import struct
from dataclasses import replace
from decimal import Decimal

import pytest

from poolclient.algorithms import parse_algorithm
from poolclient.algorithms.scrypt_chacha import Schedule
from poolclient.config.values import Address
from poolclient.model.errors import UsageError
from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import SHA256D
from tests.known import double_sha256

TARGET = (0xFFFF << 208) * 10**8


class Miner:
    def __init__(self, pool, reader, writer):
        self.pool, self.reader, self.writer, self.told = pool, reader, writer, {}

    async def read(self):
        message = json.loads(await self.reader.readline())
        self.told[message.get("method")] = message.get("params")
        return message

    async def ask(self, method, *params):
        self.writer.write(
            json.dumps({"id": 9, "method": method, "params": params}).encode() + b"\n"
        )
        while (message := await self.read())["id"] != 9:
            pass
        return message["error"] or message["result"]

    async def log_in(self):
        _, self.extranonce1, _ = await self.ask("mining.subscribe")
        await self.ask("mining.authorize", "me", "x")
        await self.read()
        await self.read()

    def share(self, good=True, rolled=None):
        job, previous, start, end, branches, version, bits, time, _ = self.told["mining.notify"]
        version = rolled or version
        root = double_sha256(bytes.fromhex(start + self.extranonce1 + "01020304" + end))
        for branch in branches:
            root = double_sha256(root + bytes.fromhex(branch))
        words = struct.unpack(">11I", bytes.fromhex(version + previous + time + bits))
        head = struct.pack("<9I", *words[:9]) + root + struct.pack("<2I", *words[9:])
        for nonce in range(10**6):
            digest = double_sha256(head + struct.pack("<I", nonce))
            if (int.from_bytes(digest, "little") <= TARGET) == good:
                return ["me", job, "01020304", time, f"{nonce:08x}"]
        raise AssertionError


@pytest.fixture
async def miner():
    pool = StratumPool(SHA256D, Decimal("1e-8"), job_interval=1000)
    async with pool.listening(Address("127.0.0.1", 0)) as address:
        reader, writer = await asyncio.open_connection(address.host, address.port)
        with contextlib.closing(writer):
            yield Miner(pool, reader, writer)


async def test_a_good_share_is_accepted_once_and_counted_at_its_worth(miner):
    await miner.log_in()
    assert miner.told["mining.set_difficulty"] == [1e-8]
    assert await miner.ask("mining.submit", *miner.share()) is True
    assert (await miner.ask("mining.submit", *miner.share()))[:2] == [22, "duplicate share"]
    assert miner.pool.tally.work == pytest.approx(2**32 * 1e-8, rel=1e-4)


@pytest.mark.parametrize(
    ("field", "value", "code", "reason"),
    [
        (0, "other", 24, "not authorized"),
        (1, "gone", 21, "stale"),
        (2, "010203", 20, "extranonce2 must be 8 hex digits"),
        (3, "00000001", 20, "ntime"),
        (3, "ffffffff", 20, "ntime"),
        (4, "0x000001", 20, "nonce must be 8 hex digits"),
        (4, 5, 20, "five strings"),
    ],
)
async def test_each_broken_rule_is_named(miner, field, value, code, reason):
    await miner.log_in()
    share = miner.share()
    share[field] = value
    error = await miner.ask("mining.submit", *share)
    assert error[0] == code
    assert reason in error[1]
    assert miner.pool.tally.refused == {code: 1}


async def test_version_rolling_is_granted_within_the_usual_mask_and_then_enforced(miner):
    await miner.log_in()
    assert "five strings" in (await miner.ask("mining.submit", *miner.share(), "00000000"))[1]
    asked = ["version-rolling", "info"], {"version-rolling.mask": "0000f000"}
    granted = {"version-rolling": True, "version-rolling.mask": "0000e000", "info": False}
    assert await miner.ask("mining.configure", *asked) == granted
    assert await miner.ask("mining.submit", *miner.share(rolled="20006000"), "00006000") is True
    outside = await miner.ask("mining.submit", *miner.share(rolled="20010000"), "00010000")
    assert "within the mask" in outside[1]
    assert "six strings" in (await miner.ask("mining.submit", *miner.share()))[1]


async def test_a_low_difficulty_share_is_rejected_with_its_header_hash_and_target(miner):
    await miner.log_in()
    code, reason, _ = await miner.ask("mining.submit", *miner.share(good=False))
    header = bytes.fromhex(reason.split()[3])
    assert code == 23
    assert reason.endswith(f"{double_sha256(header)[::-1].hex()}, above the target {TARGET:064x}")


async def test_a_job_keeps_its_difficulty_until_the_tip_moves(miner):
    await miner.log_in()
    share = miner.share()
    miner.pool.set_difficulty(Decimal(1000))
    assert await miner.ask("mining.submit", *share) is True
    miner.pool.move_tip()
    assert (await miner.ask("mining.submit", *share))[0] == 21


async def test_a_login_before_the_subscription_is_refused_and_garbage_ends_the_connection(miner):
    assert (await miner.ask("mining.authorize", "me", "x"))[0] == 25
    miner.writer.write(b"GET / HTTP/1.1\n")
    assert await miner.reader.read() == b""


@pytest.mark.parametrize(
    ("data", "what"),
    [
        (b"\xad\x13" * 32, "binary data, as from a Stratum V2 or TLS client"),
        (b"\x16\x03\x01\x00\n", "binary data, as from a Stratum V2 or TLS client"),
        (b"GET / HTTP/1.1\r\n", "a line that is not a JSON object"),
        (b"[1]\n", "a line that is not a JSON object"),
        (b"[" * 50_000, "a line that is not a JSON object"),
        (b"x" * (2**16 + 1), "a line that is too long"),
    ],
    ids=["v2", "tls", "http", "list", "deep", "long"],
)
async def test_what_is_not_stratum_is_logged_in_plain_words(miner, caplog, data, what):
    miner.writer.write(data)
    miner.writer.write_eof()
    assert await miner.reader.read() == b""
    assert f"because it sent something that is not Stratum V1 text: {what}" in caplog.text


def test_a_date_whose_n_factor_could_never_be_checked_is_refused_at_the_start():
    algorithm = replace(parse_algorithm("scrypt-chacha"), schedule=Schedule(least=30))
    with pytest.raises(UsageError, match="needs 256 GiB of the host's memory"):
        StratumPool(algorithm, Decimal(1))
