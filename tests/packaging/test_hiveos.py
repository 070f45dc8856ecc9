"""Tests the custom miner's scripts by calling them as HiveOS does."""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from poolclient.settings.load import load_settings
from tests.outputs.stage import mixed_scene
from tests.packaging import ROOT, output_of
from tests.programs import Program, free_ports, require, until

pytestmark = pytest.mark.slow

AWKWARD = """d=8, "it's" $HOME $(touch ran) `touch ran` \\n * é"""


class Rig:
    """A copy of the miner's folder, whose manifest has this test's paths and port."""

    def __init__(self, folder):
        self.folder = shutil.copytree(ROOT / "hiveos", folder)
        (self.port,) = free_ports(1)
        manifest = folder / "h-manifest.conf"
        text = manifest.read_text().replace("4080", str(self.port))
        for path in ("/hive/miners/custom/poolclient", "/var/log/miner"):
            text = text.replace(path, str(folder))
        manifest.write_text(text)
        self.install(f'exec "{sys.executable}" -m poolclient "$@"')

    def install(self, script):
        program = self.folder / "venv/bin/poolclient"
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    def configure(self, **sheet):
        """Source a script with the flight sheet's variables set but, as in HiveOS, not exported."""
        variables = {f"CUSTOM_{name.upper()}": value for name, value in sheet.items()}
        script = f"export -n {' '.join(variables)}; source h-manifest.conf; source h-config.sh"
        output_of("bash", "-c", script, cwd=self.folder, env=os.environ | variables)

    async def stats(self):
        script = f'source "{self.folder}/h-stats.sh"; echo "[$khs, $stats]"'
        return json.loads(await asyncio.to_thread(output_of, "bash", "-c", script))

    async def stats_of(self, status):
        async def serve(request):
            return web.json_response(status)

        async with RawTestServer(serve, port=self.port):
            return await self.stats()

    @contextlib.asynccontextmanager
    async def running(self):
        process = await asyncio.create_subprocess_exec(
            self.folder / "h-run.sh",
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            start_new_session=True,
        )
        try:
            yield Program(process)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


@pytest.fixture
def rig(tmp_path):
    require("jq")
    require("curl")
    return Rig(tmp_path / "poolclient")


def test_the_flight_sheet_s_text_stays_text(rig):
    urls = "pool.example:3333\nstratum+ssl://backup.example:443 "
    rig.configure(algo="cryptonight-lite-v7", url=urls, template=AWKWARD, **{"pass": AWKWARD})

    file = rig.folder / "poolclient.toml"
    assert [
        (pool.url.address.host, str(pool.algorithm), pool.user, pool.password)
        for pool in load_settings(file, {}, {}).resolve_pools()
    ] == [(host, "cn-lite/1", AWKWARD, AWKWARD) for host in ("pool.example", "backup.example")]
    assert file.stat().st_mode & 0o077 == 0
    assert not (rig.folder / "ran").exists()


def test_extra_arguments_are_split_but_not_expanded(rig):
    rig.install('printf "%s\\n" "$@" "$POOLCLIENT_HTTP__TOKEN"')
    rig.configure(user_config='--rig-id "a $(touch ran) *"\nPOOLCLIENT_HTTP__TOKEN="$b c" -k')
    printed = output_of(rig.folder / "h-run.sh").splitlines()
    assert printed[3:] == ["--rig-id", "a $(touch ran) *", "-k", "$b c"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP], ids=["ctrl-c", "hang-up"])
async def test_it_mines_reports_and_stops(rig, pool, stop):
    rig.configure(algo="scrypt", url=str(pool.address), template="me", user_config="--threads 1")
    assert await rig.stats() == [0, None]

    async with rig.running() as miner:
        status = await miner.status(lambda now: now["shares"]["accepted"] and now["hashrate"])
        khs, stats = await rig.stats()
        assert khs == pytest.approx(sum(stats["hs"]) / 1000)
        assert khs > 0
        assert 0 < stats["ar"][0] <= pool.tally.accepted
        assert (stats["algo"], stats["ver"]) == ("scrypt", status["version"])

        os.killpg(miner.process.pid, stop)
        assert await miner.ended() == -stop

    await until(lambda: not Path(f"/proc/{status['devices'][0]['pid']}").exists())
    assert await rig.stats() == [0, None]
    assert "accepted" in (rig.folder / "poolclient/poolclient.log").read_text()


async def test_a_card_s_readings_are_given_in_hiveos_s_units(rig):
    card = {"hashrate": 1500, "temperature": 61.6, "fan": 0.58, "pci_address": "0000:c1:00.0"}
    status = {
        "devices": [card, dict.fromkeys(card) | {"hashrate": 500}],
        "pools": [
            {"state": "failed", "algorithm": "scrypt"},
            {"state": "connected", "algorithm": "sha256d"},
        ],
        "shares": {"accepted": 9, "rejected": 2, "stale": 1},
        "uptime": 12.7,
        "version": "1.2",
    }
    khs, stats = await rig.stats_of(status)
    assert khs == 2
    assert stats == {
        "hs": [1500, 500],
        "hs_units": "hs",
        "temp": [62, None],
        "fan": [58, None],
        "bus_numbers": [193, None],
        "uptime": 12,
        "ar": [9, 3],
        "algo": "sha256d",
        "ver": "1.2",
    }


async def test_the_rates_of_different_algorithms_are_reported_apart(rig):
    now = mixed_scene().statistics.snapshot("rig", 20)
    khs, stats = await rig.stats_of(now.model_dump(mode="json"))
    assert (khs, stats["algo"], stats["hs"]) == (3, "scrypt", [3000, 0, 0])
    assert (stats["total_khs2"], stats["algo2"], stats["hs2"]) == (2000, "sha256d", [0, 2e6, 0])
    assert "algo3" not in stats
