"""Every command, run with every spelling of each of its flags. `status` is in test_outputs.py."""

import hashlib
import json
import subprocess
import sys
import tomllib

import pytest

from poolclient import __version__
from tests.programs import TIMEOUT
from tests.released.pins import HERE, assert_holds, assert_shape, released
from tests.released.rig import ONE_CORE, start_pool

FLAGS = tomllib.loads((HERE / "data" / "flags.toml").read_text())
REFUSED = {flag: advice for flags, advice in FLAGS["refused"].items() for flag in flags.split()}


@pytest.fixture
def flags(fill):
    return lambda *groups: [fill(word) for group in groups for word in FLAGS[group].split()]


async def succeeds(programs, *arguments):
    program = await programs.run(*arguments)
    assert program.code == 0, program.out + program.err
    return program.out


def run_each(*lines):
    command = [sys.executable, "-m", "tests.released.each", *lines]
    return json.loads(subprocess.check_output(command, timeout=TIMEOUT)).items()


def test_version_and_help():
    lines = ("-V", "--version", "-h", "--help", "help", "run --help", "pool -h")
    for line, (code, out, _) in run_each(*lines):
        assert code == 0, line
        if line in ("-V", "--version"):
            assert out == f"poolclient {__version__}\n"
        elif " " in line:
            assert "--algorithm" in out, line
        else:
            assert set(FLAGS["commands"].split()) <= set(out.split()), line


async def test_run(programs, flags, nobody, tmp_path):
    daemon = await programs.start("run", *flags("plan", "schedule", "devices", "limits"))
    pools = [
        {"url": f"stratum+ssl://{nobody}", "algorithm": "sha256d", "user": "first"},
        {"url": f"stratum+ssl://{nobody}", "algorithm": "whirlpoolx", "user": "second"},
        {"url": f"http://{nobody}", "algorithm": "scrypt:2048", "user": "third"},
        {"url": f"stratum+tcp://{nobody}", "algorithm": "scrypt-chacha", "user": "fourth"},
    ]
    power = {"target_duty": 0.5, "target_watts": 0, "temperature_limit": 110}
    wanted = {"name": "attic", "pools": pools, "power": power, "mqtt": {"url": f"mqtt://{nobody}"}}
    assert_holds(wanted, await daemon.status())
    assert (await daemon.get("/2/summary"))[0] == 200
    await daemon.logs("cgminer's API at")
    assert await daemon.stop() == 0
    assert (tmp_path / "shares.jsonl").exists()


async def test_run_with_other_miners_flags_and_no_command(programs, flags, nobody):
    daemon = await programs.start(*flags("theirs", "ignored", "devices"))
    pools = [
        {"url": f"stratum+ssl://{nobody}", "algorithm": "scrypt", "user": "first"},
        {"url": f"http://{nobody}", "algorithm": "sha256d", "user": "second"},
        {"url": f"stratum+tcp://{nobody}", "algorithm": "whirlpoolx", "user": "third"},
    ]
    assert_holds({"pools": pools, "power": {"temperature_limit": 110}}, await daemon.status())
    assert (await daemon.get("/2/summary"))[0] == 200
    assert (await daemon.get("/healthz"))[0] == 503
    await daemon.logs("cgminer's API at")


@pytest.mark.parametrize("groups", [("plan", "schedule"), ("theirs", "ignored")], ids="+".join)
async def test_check_takes_the_flags_of_run(programs, flags, groups):
    check = await programs.start("check", *flags(*groups, "devices"))
    await check.logs("ok +the settings")


def test_each_refused_flag_comes_with_its_advice():
    for flag, (code, _, err) in run_each(*REFUSED):
        assert code == 2, flag
        assert flag in err
        assert REFUSED[flag] in err, flag


async def test_hash(programs, flags):
    headers = [bytes(80), bytes(range(80))]
    given = (*flags("algorithm", "devices", "schedule", "hash"), *(each.hex() for each in headers))
    digests = [hashlib.sha256(hashlib.sha256(each).digest()).hexdigest() for each in headers]
    assert (await succeeds(programs, "hash", *given)).split() == digests


async def test_bench(programs, flags):
    given = flags("algorithm", "devices", "measuring")
    (result,) = json.loads(await succeeds(programs, "bench", *given, "--json"))
    assert_shape(released("reports")["bench"], result)
    assert_holds({"algorithm": "sha256d", "settings": {"lanes": 4}}, result)


async def test_tune(programs, flags, state_folder):
    await succeeds(programs, "tune", *flags("algorithm", "devices", "measuring"))
    assert list(state_folder.glob("tuning/*"))


async def test_demo(programs, flags):
    await succeeds(programs, "demo", *flags("algorithm", "devices", "demo"))


async def test_pool_passes_a_check_and_prints_its_tally(programs, flags):
    pool = await start_pool(programs, *flags("algorithm", "pool"))
    await succeeds(programs, "check", "-a", "sha256d", "-o", pool.address, "-u", "me", *ONE_CORE)
    assert await pool.stop() == 0
    assert_shape(released("reports")["pool"], json.loads(pool.out))
