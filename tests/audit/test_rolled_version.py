"""A pool that permits version rolling must accept a good share with rolled bits."""

from dataclasses import replace

import pytest

from poolclient.protocols.stratum.testpool.account import Account
from poolclient.protocols.stratum.testpool.jobs import VERSION
from poolclient.protocols.stratum_v2.testpool import pool as v2
from poolclient.protocols.stratum_v2.testpool.channel import PoolChannel
from tests.audit.pools import SETUPS, checks_that, describe

pytestmark = pytest.mark.usefixtures("clock")


def ignore_rolled_bits(monkeypatch):
    """Make the pools of both versions check the bits as before, but hash the job's own version."""
    read_version, read_share = Account._version, PoolChannel.read_share

    def with_the_jobs_version(channel, share, now):
        read_share(channel, share, now)
        return read_share(channel, replace(share, version=VERSION), now)

    monkeypatch.setattr(Account, "_version", lambda *given: read_version(*given) and VERSION)
    monkeypatch.setattr(PoolChannel, "read_share", with_the_jobs_version)


@pytest.mark.parametrize("name", ["rolling", "v2", "v2-standard", "v2-batches"])
async def test_a_pool_that_ignores_the_rolled_bits_fails_that_check_alone(monkeypatch, name):
    ignore_rolled_bits(monkeypatch)
    report = await SETUPS[name].audit()
    assert checks_that(report, False) == {"rolled-version"}, describe(report)
    finding = report.findings["rolled-version"]
    assert finding.summary.startswith("it refused a good share with the version bits 1fffe000")
    assert "hashes to" in finding.evidence[-1]


async def test_a_pool_that_hangs_up_on_rolled_bits_fails(monkeypatch):
    answer = v2.StratumV2Pool._answer

    async def hang_up(pool, miner, frame):
        if getattr(v2.m.decode(frame), "version", 0) & 0x1FFFE000:
            raise v2.SourceError("it rolled the version")
        await answer(pool, miner, frame)

    monkeypatch.setattr(v2.StratumV2Pool, "_answer", hang_up)
    finding = (await SETUPS["v2"].audit()).findings["rolled-version"]
    assert (finding.passed, finding.summary[:10]) == (False, "it hung up")


async def test_only_the_granted_bits_are_rolled(monkeypatch):
    configure, narrow = Account.configure, {"version-rolling.mask": "00c0a000"}
    monkeypatch.setattr(Account, "configure", lambda me, names, _: configure(me, names, narrow))
    finding = (await SETUPS["rolling"].audit()).findings["rolled-version"]
    assert finding.summary == "it accepted a good share with the version bits 00c0a000 rolled"


async def test_it_is_not_tried_without_a_grant(monkeypatch):
    monkeypatch.setattr(Account, "configure", lambda *given: {"version-rolling": False})
    finding = (await SETUPS["rolling"].audit()).findings["rolled-version"]
    assert (finding.passed, finding.summary) == (None, "it did not grant version rolling")


async def test_it_is_not_tried_where_the_version_is_fixed():
    report = await replace(SETUPS["v2"], options={"fixed_version": True}).audit()
    assert (report.findings["rolled-version"].passed, checks_that(report, False)) == (None, set())
