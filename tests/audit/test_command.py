"""Runs `poolclient audit` as its users do, at built-in pools."""

import asyncio
import json

import pytest

from poolclient.audit import share_search
from poolclient.audit.checks import CHECKS
from poolclient.cli import audit
from poolclient.cli.arguments import Parser
from poolclient.config.values import Address
from poolclient.model.errors import FatalError, UsageError
from poolclient.protocols.stratum.testpool.account import Issued
from tests.audit.pools import SETUPS, without_rejection

LOOPBACK = Address("127.0.0.1", 0)


def login(server, address):
    return "-a", server.algorithm.name, "-o", server.url(address).with_key, "-u", "me"


@pytest.fixture
def run(monkeypatch, clock):
    """Run the command in this process, on the simulated clock."""
    monkeypatch.setattr(audit, "start_logging", lambda **options: None)

    async def run(server, *flags):
        audit.add_arguments(parser := Parser())
        async with server.listening(LOOPBACK) as address:
            arguments = [each.format(address) for each in (*login(server, address), *flags)]
            return await audit.main(parser.parse(arguments), asyncio.Event())

    return run


async def test_a_failure_is_shown_with_its_evidence_and_exits_with_1(run, monkeypatch, capsys):
    monkeypatch.setattr(Issued, "judge", without_rejection(Issued.judge, "DUPLICATE"))
    with pytest.raises(FatalError, match=r"failed these checks: duplicate$") as failure:
        await run(SETUPS["v2"].make())
    assert failure.value.exit_status == 1
    printed = capsys.readouterr().out
    assert "FAILED     it accepted a duplicate" in printed
    assert "\nduplicate:\n  sent SubmitSharesExtended" in printed


@pytest.mark.slow
async def test_a_difficulty_that_is_too_high_is_named_and_is_no_success(run, monkeypatch, capsys):
    async def no_devices(*arguments, **options):
        raise FatalError("no OpenCL device was found")

    monkeypatch.setattr(share_search, "choose_devices", no_devices)
    monkeypatch.setattr(share_search, "MEASURING_SECONDS", 0.01)
    with pytest.raises(UsageError, match=r"difficulty of 4.3e\+09 is too high.*no device"):
        await run(SETUPS["stratum"].make(hashes=2**64), "--json")
    passed = {each["check"] for each in json.loads(capsys.readouterr().out) if each["passed"]}
    assert passed == {"login", "coinbase", "different-work", "still-running"}


async def test_a_pool_behind_a_proxy_needs_the_word_of_its_owner(run):
    server = SETUPS["stratum"].make()
    with pytest.raises(UsageError, match="--my-pool"):
        await run(server, "--proxy", "socks5://{}")
    assert next(server._miner_numbers) == 1


async def test_a_device_finds_the_shares_that_the_host_is_too_slow_for(programs):
    server = SETUPS["v2-standard"].make(hashes=2**21, job_interval=3)
    async with server.listening(LOOPBACK) as address:
        flags = "--json", "--threads", 1, "--time-limit", 150
        result = await programs.run("audit", *login(server, address), *flags)
    checks = json.loads(result.out)
    assert (result.code, "device 0" in result.err) == (0, True), result.out + result.err
    assert [list(each) for each in checks] == [["check", "passed", "detail"]] * len(CHECKS)
    passed = {each["check"]: each["passed"] for each in checks}
    assert (passed["good-shares"], passed["above-target"], passed["coinbase"]) == (True, True, None)
