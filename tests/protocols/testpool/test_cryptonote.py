"""Tests the built-in CryptoNote pool with a client that hashes with Monero's code."""

import asyncio
import contextlib
import json
from decimal import Decimal

import pytest

from poolclient.algorithms import parse_algorithm
from poolclient.config.values import Address
from poolclient.protocols.cryptonote.testpool import CryptoNotePool
from tests.systems import moneros_code


@pytest.fixture
async def pool():
    pool = CryptoNotePool(parse_algorithm("cn/2"), Decimal(2), 1000, nicehash=True)

    async def ask(method, **params):
        writer.write(json.dumps({"id": 1, "method": method, "params": params}).encode() + b"\n")
        while "method" in (answer := json.loads(await reader.readline())):
            pass
        return answer["error"]["message"] if answer["error"] else answer["result"]

    async with pool.listening(Address("127.0.0.1", 0)) as address:
        reader, writer = await asyncio.open_connection(address.host, address.port)
        with contextlib.closing(writer):
            pool.ask = ask
            yield pool


def proofs(login_result, good):
    job = login_result["job"]
    for low in range(256):
        nonce = f"{low:02x}0000{job['blob'][84:86]}"
        digest = moneros_code().cn_slow_hash(
            bytes.fromhex(job["blob"][:78] + nonce + job["blob"][86:]), 2
        )
        if (digest[31] < 128) == good:
            yield {
                "id": login_result["id"],
                "job_id": job["job_id"],
                "nonce": nonce,
                "result": digest.hex(),
            }


async def test_the_pool_accepts_a_good_share_once_and_names_each_fault(pool):
    login_result = await pool.ask("login", login="me", algo=["cryptonight/2"])
    good, low = proofs(login_result, True), proofs(login_result, False)
    first, second = next(good), next(good)
    assert await pool.ask("submit", **first) == {"status": "OK"}
    for proof, words in [
        (first, "Duplicate share"),
        (next(low), "Low difficulty share"),
        (second | {"result": first["result"]}, "Wrong result"),
        (second | {"nonce": "000000ff"}, "Invalid nonce"),
        (second | {"nonce": "00"}, "Malformed share"),
        (second | {"job_id": "none"}, "Invalid job id"),
        (second | {"id": "other"}, "Unauthenticated"),
    ]:
        assert (await pool.ask("submit", **proof)).startswith(words)
    pool.move_tip()
    assert await pool.ask("submit", **second) == "Block expired"
    assert (pool.tally.accepted, pool.tally.refused.total()) == (1, 8)


async def test_the_pool_refuses_a_miner_that_lacks_its_algorithm(pool):
    assert "needs cn/2" in await pool.ask("login", login="me", algo=["rx/0"])
