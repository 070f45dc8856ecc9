import asyncio

import pytest

from poolclient.devices.process import choose_devices
from poolclient.engine.rig import Rig
from poolclient.events import Assignment, JobExhausted, ShareFound
from poolclient.model.target import Target
from poolclient.settings.schema import DeviceSettings
from poolclient.settings.tuning import TuningSettings
from tests.builders import SHA256D, Counting, make_job
from tests.known import double_sha256
from tests.programs import until

pytestmark = pytest.mark.slow


async def test_small_jobs_are_asked_for_as_they_run_out_and_each_is_searched_whole():
    def next_job():
        if jobs:
            rig.handle(Assignment(devices[0].number, SHA256D, jobs.pop()))

    def hear(event):
        match event:
            case JobExhausted():
                next_job()
            case ShareFound(share):
                shares.append(share)

    small = {"target": Target(2**248 - 1), "nonces": range(2000), "clean": False}
    jobs = [make_job(id=str(n), template=Counting(n, count=1), **small) for n in range(10)]
    expected = {
        (job.id, nonce)
        for job in jobs
        for nonce in job.nonces
        if double_sha256(job.template.header(0).with_nonce(nonce))[31] == 0
    }
    shares, devices = [], await choose_devices(DeviceSettings())
    rig = Rig(hear)
    rig.use(devices, None, TuningSettings())
    next_job()
    running = asyncio.create_task(rig.run())
    await until(lambda: len(shares) >= len(expected))
    running.cancel()
    await asyncio.wait([running])
    assert {(share.job.id, share.nonce) for share in shares} == expected
