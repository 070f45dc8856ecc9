import asyncio

from poolclient.config.settings import DeviceSettings
from poolclient.core.goal import Target
from poolclient.core.ledger import Ledger
from poolclient.devices.process import choose_devices
from poolclient.devices.rig import Rig
from tests.builders import SHA256D, Counting, make_job
from tests.known import double_sha256
from tests.programs import until


async def test_small_jobs_are_asked_for_as_they_run_out_and_each_is_searched_whole():
    def next_job(used_up=None):
        if jobs:
            asyncio.get_running_loop().call_soon(rig.switch, jobs.pop())

    small = {"goal": Target(2**248 - 1), "nonces": range(2000), "clean": False}
    jobs = [make_job(id=str(n), template=Counting(n, count=1), **small) for n in range(10)]
    expected = {
        (job.id, nonce)
        for job in jobs
        for nonce in job.nonces
        if double_sha256(job.template.message(0).with_nonce(nonce))[31] == 0
    }
    shares, devices = [], await choose_devices(DeviceSettings())
    rig = Rig(devices, None, SHA256D, Ledger(), shares.append, next_job)
    next_job()
    running = asyncio.create_task(rig.run())
    await until(lambda: len(shares) >= len(expected))
    running.cancel()
    await asyncio.wait([running])
    assert {(share.job.id, share.nonce) for share in shares} == expected
