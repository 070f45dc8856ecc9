"""`check --json` and `run --json` print one JSON value, and nothing else, on standard output."""

import json

from tests.programs import free_ports

SHA256D = "-a", "sha256d", "-u", "me", "-d", "cpu", "--threads", 1


async def test_check_and_run_at_a_pool_that_answers_ten_shares_at_a_time(programs):
    pool = await programs.start(
        "pool", "-a", "sha256d", "--listen", ":0", "--batch", 10, "--difficulty", 0.0001
    )
    url, nobody = (await pool.logs(r"listening on (\S+)"))[1], f"127.0.0.1:{free_ports(1)[0]}"

    check = await programs.run("check", *SHA256D, "-o", url, "-o", nobody, "--json")
    findings = json.loads(check.out)
    expected = [("settings", True), ("pool", True), ("pool", False), ("device", True)]
    assert (check.code, [(each["check"], each["passed"]) for each in findings]) == (1, expected)
    assert findings[2]["subject"] == f"stratum+tcp://{nobody} for me"
    assert findings[2]["detail"] == "connection refused"

    limits = "--shares", 3, "--time-limit", 0  # As in T-Rex, 0 is no limit.
    run = await programs.run(*SHA256D, "-o", url, "--http", "off", *limits, "--json")
    summary = json.loads(run.out)
    assert (run.code, summary["timed_out"], summary["rejected"]) == (0, False, 0)
    assert summary["accepted"] in range(10, 1000, 10)
    assert f"shares: {summary['accepted']} accepted" in run.err
    assert summary["status"]["shares_pending"] == 0


async def test_wrong_settings_are_a_failed_check(programs):
    check = await programs.run("check", "-a", "scrypt", "--json")
    (finding,) = json.loads(check.out)
    assert (check.code, finding["check"], finding["passed"]) == (2, "settings", False)
    assert "no pool" in finding["detail"]


async def test_a_run_that_times_out_still_prints_its_summary(programs):
    limits = "--shares", 1, "--time-limit", 0.01
    run = await programs.run(*SHA256D, "-o", "127.0.0.1:1", "--http", "off", *limits, "--json")
    summary = json.loads(run.out)
    assert (run.code, summary["timed_out"], summary["accepted"]) == (1, True, 0)
