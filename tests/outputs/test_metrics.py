import subprocess
from dataclasses import replace

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from poolclient.events import BrokerChanged, DeviceReport, ReloadFinished
from poolclient.model.job import Outcome, Share, ShareStatus
from poolclient.model.states import DeviceState
from poolclient.outputs import metrics
from tests.builders import CARD, make_job
from tests.outputs.stage import metered_scene, scene_of, staged
from tests.programs import require


def samples(text):
    return {
        (sample.name.removeprefix("poolclient_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


@pytest.mark.slow
async def test_promtool_passes_every_metric_and_no_label_holds_a_pools_words():
    scene, job = metered_scene(replace(CARD, name='a "card"\\\n')), make_job(id="JOB")
    scene.tell(DeviceReport(0, DeviceState.MINING, algorithm="sha256d", unfit={"scrypt": "REASON"}))
    scene.change_pool(0, user="WALLET", job=job)
    scene.settle(Outcome(Share(job, 0, 0, bytes(32), 0), ShareStatus.REJECTED, "REASON", 0.25), 10)
    async with staged(scene, power={"watts": 200, "temperature_limit": 80}) as stage:
        scene.tell(BrokerChanged("mqtt://broker.example:1883"), ReloadFinished("REASON"))
        await stage.controls.hold("desk")
        async with aiohttp.request("GET", f"http://127.0.0.1:{stage.port}/metrics") as response:
            assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
            text = await response.text()
    check = [require("promtool"), "check", "metrics"]
    result = subprocess.run(check, input=text, text=True, capture_output=True)  # noqa: ASYNC221
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    assert [word for word in ("WALLET", "JOB", "REASON") if word in text] == []
    found = samples(text)
    assert {key[0] for key in found} == set(metrics.HELP)
    assert found["hashes_total", "0"] == 50e6
    assert found["device_power_watts", "0"] == 180
    assert found["device_energy_joules_total", "0"] == 3600
    assert found["shares_total", "rejected"] == 1
    assert (found["problems", "warning"], found["problems", "error"]) == (1, 0)
    assert found["problem_age_seconds", "", "reload_failed", "", "warning"] == 20
    assert found["holds",] == 1


async def test_what_is_unknown_is_left_out():
    async with staged(scene_of()) as stage:
        names = {key[0] for key in samples((await stage.ask("GET", "/metrics"))[1])}
    assert "device_info" in names
    assert [name for name in names if name.endswith(("watts", "celsius", "joules_total"))] == []
