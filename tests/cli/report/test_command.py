import asyncio
import contextlib
import getpass
import platform
import re
from pathlib import Path

import pytest

from poolclient.algorithms import FAMILIES
from poolclient.cli import report
from poolclient.cli.arguments import Parser
from poolclient.cli.report import survey
from poolclient.devices import advice, feeder, messages, supervisor, watchdog
from poolclient.engine import measure, trial
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError, UsageError
from tests.devices.test_supervisor import PlayedProcess
from tests.programs import until


class FreezingProcess(PlayedProcess):
    def send(self, command):
        if not (isinstance(command, messages.Prepare) and self._flaw == "frozen"):
            super().send(command)


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Return a function that runs the command on simulated cards, each named for its fault."""

    async def describe(device, threads):
        return {"Limits": {"global_mem_size": "4096"}}

    def run(flaws, *arguments):
        async def discover(threads):
            return tuple(DeviceInfo(n, "gpu", flaw, "", 1, 1) for n, flaw in enumerate(flaws))

        if flaws is not None:
            monkeypatch.setattr(survey, "discover_devices", discover)
        report.add_arguments(parser := Parser())
        return report.main(parser.parse(["--seconds", "0.1", *arguments]), asyncio.Event())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(survey, "describe", describe)
    monkeypatch.setattr(advice, "list_cards", list)
    monkeypatch.setattr(
        supervisor, "device_process", lambda threads: contextlib.nullcontext(FreezingProcess())
    )
    monkeypatch.setattr(supervisor, "empty_unchecked_caches", lambda: None)
    monkeypatch.setattr(feeder, "cpu_ticks", lambda pid: None)
    monkeypatch.setattr(measure, "WARM_UP_SECONDS", 0.01)
    monkeypatch.setattr(report, "start_logging", lambda to_stderr: None)
    # These start a process on some systems.
    monkeypatch.setattr(platform, "platform", lambda: "some system")
    monkeypatch.setattr(platform, "machine", lambda: "some machine")
    return run


def default_file():
    return Path("poolclient-report.md")


def written():
    return default_file().read_text("utf-8") if default_file().exists() else ""


def results(text):
    """Return each row's algorithm, result and self-test."""
    rows = re.findall(r"^\| (\w.*?) +\| (.*?) +\| (.*?) +\|", text, re.MULTILINE)
    return [row for row in rows if row[0] != "algorithm"]


async def test_each_kind_of_failure_is_recorded_and_the_rest_go_on(machine):
    flaws = ["out of memory", "blind", "too small", "sound"]
    assert await machine(flaws, "-a", "sha256d") == 0
    text = written()
    assert [row[1:] for row in results(text)] == [
        ("FAILED", "not passed"),
        ("FAILED", "not passed"),
        ("does not fit", "-"),
        ("ok", "passed"),
    ]
    assert "it failed its sha256d self-test" in text
    assert "it cannot mine sha256d: too small" in text
    assert (text.count("global_mem_size  4096"), "incomplete" in text) == (1 + len(flaws), False)


async def test_wrong_hashes_after_a_passed_self_test_are_a_failure(machine):
    await machine(["wrong"], "-a", "sha256d", "--seconds", "100")
    assert results(written()) == [("sha256d", "FAILED", "passed")]
    assert "hashes were wrong" in written()


async def test_a_hang_is_recorded_and_the_next_algorithm_is_tried(machine, monkeypatch):
    monkeypatch.setattr(feeder, "LOOK_SECONDS", 0.01)
    monkeypatch.setattr(watchdog, "FROZEN_SECONDS", 0.05)
    await machine(["frozen"], "-a", "sha256d", "-a", "bismuth-legacy")
    assert written().count("it has been frozen") == 2


async def test_the_file_names_the_running_trial_and_a_stop_keeps_what_was_found(machine):
    running = asyncio.create_task(machine(["too small", "frozen", "sound"], "-a", "sha256d"))
    wanted = ["does not fit", "unfinished", "not tried"]
    await until(lambda: [row[1] for row in results(written())] == wanted)
    default_file().unlink()
    running.cancel()
    assert await running == 0
    assert [row[1] for row in results(written())] == wanted
    assert "This report is incomplete" in written()


async def test_by_default_every_family_is_tried_but_no_large_file_is_made(
    machine, monkeypatch, tmp_path
):
    async def broken_measure(devices, threads, tuning, algorithm, *_, **__):
        tried.add(algorithm.family)
        raise ZeroDivisionError

    tried = set()
    monkeypatch.setattr(trial, "measure", broken_measure)
    await machine(["sound"])
    assert tried == set(FAMILIES) - {"bismuth"}
    assert ("bismuth", "not tried", "-") in results(written())
    assert "-a bismuth asks for it" in written()
    assert "a fault in poolclient: ZeroDivisionError" in written()
    assert not list(tmp_path.glob("cache/**/heavy3*"))


async def test_only_the_selected_device_is_tried_but_all_are_described(machine, capsys):
    await machine(["sound", "too small"], "-a", "sha256d", "-d", "1", "--output", "-")
    text = capsys.readouterr().out
    assert results(text) == [("sha256d", "does not fit", "-")]
    assert ("## Device 0: sound" in text, default_file().exists()) == (True, False)


async def test_with_no_device_the_report_gives_the_advice(machine, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "mine")
    assert await machine([]) == 0
    assert "no OpenCL device was found" in written()
    assert "to mine on the CPU" in written()


async def test_a_kind_of_device_that_is_missing_is_reported_too(machine):
    assert await machine(["sound"], "-d", "cpu") == 0
    assert "there is no OpenCL driver for the CPU" in written()


async def test_a_dataset_that_does_not_fit_is_tried_again_at_its_smallest(machine, monkeypatch):
    async def run(self, *_):
        self.end(trial.Result.UNFIT, "too small")

    monkeypatch.setattr(trial.Trial, "run", run)
    await machine(["sound"], "-a", "kawpow", "-a", "autolykos2", "-a", "cn/r", "-a", "scrypt")
    kawpow, small_kawpow, table, small_table, *others = (row[0] for row in results(written()))
    assert (kawpow, small_kawpow) == ("kawpow at epoch 624", "kawpow at epoch 0")
    assert table != small_table
    assert others == ["cn/r", "scrypt"]


async def test_a_driver_that_crashes_when_asked_is_recorded(machine, monkeypatch):
    async def crash(*_):
        raise FatalError("the OpenCL process ended unexpectedly")

    monkeypatch.setattr(survey, "discover_devices", crash)
    monkeypatch.setattr(survey, "describe", crash)
    assert await machine(None) == 0
    assert written().count("ended unexpectedly") == 1


@pytest.mark.parametrize("content", [b"# poolclient report\nMy notes.", b"\n", b"\xff\xfe\0"])
async def test_a_file_that_is_not_a_report_is_never_overwritten(machine, content):
    default_file().write_bytes(content)
    with pytest.raises(UsageError, match="exists and is not a report"):
        await machine([])
    assert default_file().read_bytes() == content


async def test_an_empty_file_or_an_earlier_report_is_replaced_unless_a_flag_is_wrong(machine):
    default_file().touch()
    await machine([])
    earlier = written()
    with pytest.raises(UsageError, match="there is no device '9'"):
        await machine(["sound"], "-d", "9")
    assert written() == earlier
    await machine(["too small"], "-a", "sha256d")
    assert ("no OpenCL device" in earlier, "no OpenCL device" in written()) == (True, False)


@pytest.mark.parametrize(
    ("output", "complaint"), [("missing/report.md", "cannot write"), (".", "is not a report")]
)
async def test_an_unusable_output_is_found_before_any_trial(
    machine, monkeypatch, output, complaint
):
    monkeypatch.setattr(trial.Trial, "run", lambda *_: pytest.fail("a trial ran"))
    with pytest.raises(FatalError, match=complaint):
        await machine(["sound"], "--output", output)


async def test_a_real_compilers_log_and_a_crash_are_kept_without_anything_private(
    programs, tmp_path
):
    (home := tmp_path / "carol smith").mkdir()
    environment = {
        "PYTHONPATH": str(Path(__file__).parent / "faults"),
        **dict.fromkeys(("HOME", "USERPROFILE"), str(home)),
        "POOLCLIENT_POOLS__0__USER": "my-wallet",
        "POOLCLIENT_HTTP__TOKEN": "hunter2",
        "POOLCLIENT_NO_SUCH_SETTING": "is never read",
    }
    arguments = "-a whirlpoolx -a scrypt -a sha256d -d cpu -t 1 --seconds 0.1 --output -"
    program = await programs.run("report", *arguments.split(), env=environment)
    assert (program.code, "3 of 3, sha256d" in program.err) == (0, True)
    assert results(text := program.out) == [
        ("whirlpoolx", "FAILED", "not passed"),
        ("scrypt", "FAILED", "not passed"),
        ("sha256d", "ok", "passed"),
    ]
    assert "a planted fault" in text
    assert re.search(r"exit status 134\)\s+LLVM ERROR: cannot select, in ~.last words", text)
    assert re.search(r"^max_mem_alloc_size +\d+ \(", text, re.MULTILINE)
    assert re.search(r"^largest_buffer +\d+ \(", text, re.MULTILINE)
    for private in ("carol", "my-wallet", "hunter2", str(Path.cwd())):
        assert private not in text
