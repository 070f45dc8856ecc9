"""Runs `poolclient audit` as its users do, at built-in pools."""

import asyncio
import json

import pytest

from poolclient.audit import checks, share_search
from poolclient.audit.checks import CHECKS
from poolclient.cli import audit, own_pool, swarm
from poolclient.cli.arguments import Parser
from poolclient.config.values import Address
from poolclient.model.errors import FatalError, UsageError
from poolclient.protocols.stratum.testpool import account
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


async def test_a_stopped_audit_prints_its_findings_and_exits_with_1(run, monkeypatch, capsys):
    async def stop(*given):
        asyncio.current_task().cancel()
        await asyncio.Event().wait()

    monkeypatch.setattr(Issued, "judge", without_rejection(Issued.judge, "DUPLICATE"))
    monkeypatch.setattr(checks._Audit, "_stale", stop)
    with pytest.raises(FatalError, match=r"stopped before its end; .*checks: duplicate$") as end:
        await asyncio.create_task(run(SETUPS["v2"].make(), "--json"))
    found = {each["check"]: each for each in json.loads(capsys.readouterr().out)}
    assert (end.value.exit_status, tuple(found)) == (1, CHECKS)
    names = "duplicate", "before-login", "stale", "still-running"
    assert [found[name]["passed"] for name in names] == [False, True, None, None]
    assert found["stale"]["detail"] == "the audit was stopped"


async def test_an_audit_that_is_stopped_before_it_connects_is_no_success(run, monkeypatch, capsys):
    async def stop(options):
        raise asyncio.CancelledError

    monkeypatch.setattr(own_pool, "own_pool", stop)
    with pytest.raises(FatalError, match=r"stopped before its end$"):
        await run(SETUPS["stratum"].make())
    assert f"0 passed, 0 failed, {len(CHECKS)} not tried" in capsys.readouterr().out


async def test_the_advice_names_a_flag_that_cures_the_rejections(run, monkeypatch, capsys):
    """The pool first means 256 times the difficulty that it announces, and then takes no share."""
    target_for = account.target_for
    monkeypatch.setattr(account, "target_for", lambda *given: target_for(*given) // 256)
    assert await run(SETUPS["stratum"].make(hashes=2), "--difficulty-multiplier", "256") == 0
    monkeypatch.setattr(account, "target_for", lambda *given: 0)
    with pytest.raises(FatalError, match=r"checks: good-shares$"):
        await run(SETUPS["stratum"].make())
    assert "it may need a --difficulty-multiplier, such as 256" in capsys.readouterr().out


@pytest.mark.parametrize("command", [audit, swarm])
async def test_the_multiplier_is_read_as_in_a_settings_file(command):
    async def read(text):
        command.add_arguments(parser := Parser())
        flags = ["-a", "scrypt", "-o", "127.0.0.1:23000", "-u", "me", "--difficulty-multiplier"]
        return (await own_pool.own_pool(parser.parse([*flags, text]))).difficulty_multiplier

    assert 256 * await read("1/256") == 1
    with pytest.raises(UsageError, match=r"--difficulty-multiplier.*not a positive number"):
        await read("0")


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
    listed = json.loads(result.out)
    assert (result.code, "device 0" in result.err) == (0, True), result.out + result.err
    assert [list(each) for each in listed] == [["check", "passed", "detail"]] * len(CHECKS)
    passed = {each["check"]: each["passed"] for each in listed}
    assert (passed["good-shares"], passed["above-target"], passed["coinbase"]) == (True, True, None)
