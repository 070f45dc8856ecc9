"""Meets each built-in pool with the miners of every other kind, and reads what they say."""

import asyncio
import contextlib
import time
from decimal import Decimal

import pytest

from poolclient.algorithms import parse_algorithm
from poolclient.cli.check import try_pool
from poolclient.cli.pool import check_dialect
from poolclient.config.values import Address
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.job import HashResult
from poolclient.net.errors import SourceError
from poolclient.protocols.registry import pool_type
from tests.protocols.ethash.conversation import pool_with
from tests.protocols.stratum.conversation import Conversation

DIALECTS = ["etchash", "etchash ethereum-stratum", "etchash eth-proxy", "etchash plain"]
ETHASH = [*DIALECTS, "progpowz"]
MINERS = ["sha256d", "kawpow", "autolykos2", *ETHASH]
WRONG_PAIRS = [
    *(
        (pool, miner)
        for pool in [*MINERS, "autolykos2 network-target"]
        for miner in MINERS
        if pool.split()[0] != miner and not (pool in ETHASH and miner in ETHASH)
    ),
    ("etchash plain", "progpowz"),
    ("etchash ethereum-stratum", "progpowz"),
    ("progpowz", "etchash plain"),
    ("progpowz", "etchash ethereum-stratum"),
]


def read(name):
    algorithm, _, dialect = name.partition(" ")
    return algorithm, {"dialect": dialect} if dialect else {}


def built_in(name, **options):
    algorithm, dialect = read(name)
    algorithm = parse_algorithm(algorithm)
    return pool_type(algorithm)(algorithm, Decimal(1), **dialect, **options)


@contextlib.asynccontextmanager
async def meeting(pool, miner, **options):
    """Start a pool, and give the settings with which the miner would use it."""
    algorithm, dialect = read(miner)
    async with built_in(pool, **options).listening(Address("127.0.0.1", 0)) as address:
        yield pool_with(algorithm, str(address), **dialect)


@pytest.mark.parametrize(("pool", "miner"), WRONG_PAIRS)
async def test_the_wrong_kind_of_pool_is_named_with_its_algorithm(pool, miner):
    async with meeting(pool, miner) as settings:
        with pytest.raises(FatalError, match=f"it seems to be .*-a {read(pool)[0]}") as caught:
            await try_pool(settings, {})
    assert "refused the login" not in str(caught.value)
    assert miner == "sha256d" or "no reason given" not in str(caught.value)


def test_bitcoins_stratum_keeps_its_words_and_its_type_of_error():
    with pytest.raises(SourceError, match=r"^it refused to subscribe us: no reason given; ") as got:
        Conversation().hear({"id": 1, "result": True})
    assert got.type is SourceError


@pytest.mark.parametrize(
    ("pool", "miner", "height", "others"),
    [
        ("etchash plain", "ethash", 60_000, "etchash"),
        ("ethash plain", "etchash", 60_000, "ethash"),
        ("ethash plain", "ethash", 30_000, None),
        ("etchash eth-proxy", "etchash", 90_000, None),
        ("etchash", "progpowz", 1, "etchash or ethash"),
        ("progpowz", "ethash", 30_000, "progpowz"),
        ("kawpow", "meowpow", 75_000, "kawpow"),
        ("firopow", "firopow", 75_000, None),
    ],
)
async def test_check_names_the_other_algorithms_that_a_job_suits(pool, miner, height, others):
    async with meeting(pool, miner, height=height) as settings:
        doubt = (await try_pool(settings, {})).partition("; ")[2]
    expected = f"the job would suit {others} too, and only a share can tell"
    assert doubt == (expected if others else "")


async def test_a_warning_that_ends_the_run_promises_no_next_try(stage, caplog):
    async with meeting("kawpow", "autolykos2") as settings:
        stage.connect(settings)
        with pytest.raises(UsageError, match="use -a kawpow"):
            await stage.running
    assert "use -a kawpow" in caplog.text
    assert "next try" not in caplog.text


async def test_the_implied_hashrate_counts_the_time_that_shares_waited_for_a_cache(monkeypatch):
    pool, now, waits = built_in("etchash"), 100.0, [9, 1, 0]

    async def hash_slowly(*_):
        nonlocal now
        now += waits.pop(0)
        return HashResult(bytes(32))

    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: now)
        patch.setattr(asyncio, "to_thread", hash_slowly)
        patch.setattr(pool, "_make_next_cache", lambda: None)
        for nonce in range(3):
            await pool._credit(pool.work, nonce, None)
    assert pool.tally.hashrate == pytest.approx(2 * 2**32 / 10, rel=1e-3)


@pytest.mark.parametrize("algorithm", ["kawpow", "sha256d"])
def test_a_pool_without_dialects_refuses_the_flag(algorithm):
    with pytest.raises(UsageError, match=f"the {algorithm} pool has none"):
        check_dialect(parse_algorithm(algorithm), "plain")
