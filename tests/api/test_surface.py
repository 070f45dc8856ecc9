"""Pins every public name. A release may add to these, and may change none."""

import dataclasses
import inspect
import re
import subprocess
import sys
import typing

import pytest

import poolclient
from poolclient import testing
from poolclient.protocols.common.testpool.faults import Fault
from poolclient.testing import fixtures

MINING = (
    "(*, algorithm=None, url=None, user=None, password=None, payout=None, cookie=None, "
    "devices=None, threads=None, shares=None, time_limit=None, settings=None)"
)
SIGNATURES = {
    "digest": "(algorithm, data, height=None)",
    "mine": MINING,
    "Miner": MINING,
    "Miner.events": "(self)",
    "Miner.status": "(self)",
    "Miner.pause": "(self, *, hold='operator', seconds=None)",
    "Miner.resume": "(self, *, hold='operator')",
    "Miner.choose_pool": "(self, index)",
    "Miner.set_power": "(self, *, duty=None, watts=None)",
    "Miner.stop": "(self)",
    "Miner.wait": "(self)",
    "testing.Pool": "(*, algorithm='scrypt', stratum_v2=False, dialect='auto', difficulty=None, "
    "job_interval=3600, height=None, port=0)",
    "testing.Pool.new_block": "(self)",
    "testing.Pool.set_difficulty": "(self, difficulty)",
    "testing.Pool.fault": "(self, kind)",
}
FIELDS = {
    "Result": "accepted rejected stale discarded unanswered hardware_errors hashes seconds "
    "timed_out shares blocks status",
    "Job": "pool algorithm id height difficulty clean",
    "Share": "pool algorithm job height difficulty device nonce header digest status reason delay "
    "is_block block_id",
    "PoolFailed": "pool reason",
    "Missed": "count",
    "testing.Tally": "accepted malformed stale duplicate low_difficulty unauthorized "
    "not_subscribed refused_on_purpose",
}


def named(path):
    found = poolclient
    for name in path.split("."):
        found = getattr(found, name)
    return found


def members_of(value):
    return " ".join(name for name in dir(value) if not name.startswith("_"))


def test_these_are_all_the_names():
    assert members_of(poolclient) == (
        "Event FatalError Job Miner Missed PoolFailed Result Share UsageError digest mine testing"
    )
    assert all(hasattr(poolclient, name) for name in poolclient.__all__)
    assert not hasattr(poolclient, "Daemon")
    assert testing.__all__ == ["Fault", "Pool", "Tally"]
    assert fixtures.__all__ == ["mining_pool", "start_mining_pool"]
    miner, pool = poolclient.Miner(), testing.Pool()
    assert members_of(miner) == "choose_pool events pause resume set_power status stop wait"
    assert members_of(pool) == "algorithm fault new_block set_difficulty tally url"
    assert set(typing.get_args(testing.Fault)) == set(Fault)
    assert issubclass(poolclient.UsageError, poolclient.FatalError)
    assert issubclass(poolclient.UsageError, ValueError)


@pytest.mark.parametrize(("path", "expected"), SIGNATURES.items(), ids=SIGNATURES)
def test_signatures(path, expected):
    parameters = inspect.signature(named(path)).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters]
    assert str(inspect.Signature(bare)) == expected


@pytest.mark.parametrize(("path", "expected"), FIELDS.items(), ids=FIELDS)
def test_fields(path, expected):
    assert [field.name for field in dataclasses.fields(named(path))] == expected.split()


@pytest.mark.parametrize("path", [*SIGNATURES, *FIELDS])
def test_no_annotation_names_an_internal_class(path):
    mentioned = re.findall(r"poolclient\.[\w.]*\.(\w+)", str(inspect.signature(named(path))))
    assert set(mentioned) <= {*poolclient.__all__, *testing.__all__}


@pytest.mark.slow
def test_importing_loads_nothing_and_using_needs_neither_opencl_nor_pytest():
    script = """
import sys
sys.modules["pyopencl"] = sys.modules["pytest"] = None
import poolclient
assert [name for name in sys.modules if name.startswith(("poolclient.", "asyncio"))] == []
assert len(poolclient.digest("scrypt", bytes(80))) == 32
with poolclient.testing.Pool():
    poolclient.Miner()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
