import asyncio
import itertools
from dataclasses import replace
from types import SimpleNamespace

import pytest

from poolclient.core.goal import Target
from poolclient.core.job import Hit
from poolclient.core.ledger import DeviceRecord, Ledger
from poolclient.core.scheduler import Scheduler
from poolclient.core.watchdog import Watchdog
from poolclient.devices import checker
from poolclient.devices.checker import BACKLOG, BEHIND_SECONDS, Checker, Finder
from tests.builders import Counting, make_job
from tests.known import blocks_of
from tests.programs import until

BLOCK = blocks_of("sha256d")[0]
HEADER, VALUE = bytes.fromhex(BLOCK["header"]), int(BLOCK["pow_hash"], 16)
NONCE = int.from_bytes(HEADER[76:], "little")
JOB = make_job(template=Counting(int.from_bytes(HEADER[:76], "little")), tip=b"tip")


class Bench:
    def __init__(self):
        self.shares, self.ledger, self.device = [], Ledger(), DeviceRecord(0, "test")
        self.checker, self.serials = Checker(self.ledger, self.shares.append), itertools.count()
        self.finder = Finder(self.device, Watchdog(0))
        self.now = 0

    def report(self, hit, size=2**32, times=1, **changes):
        lease = Scheduler().lease(replace(JOB, **changes), size)
        lease = replace(lease, work=replace(lease.work, serial=next(self.serials)))
        for _ in range(times):
            self.checker.add(self.finder, lease, hit)

    async def checked(self):
        """The shares so far, known to be all of them by one more that comes out last."""
        self.report(Hit(0), id="last")
        await until(lambda: self.shares and self.shares[-1].job.id == "last")
        return self.shares[:-1]


@pytest.fixture
async def bench(monkeypatch):
    bench = Bench()
    monkeypatch.setattr(checker, "time", SimpleNamespace(monotonic=lambda: bench.now))
    task = asyncio.create_task(bench.checker.run())
    yield bench
    task.cancel()


async def test_a_true_hit_becomes_a_share_and_a_near_miss_is_no_error(bench):
    bench.report(Hit(NONCE), goal=Target(VALUE))
    bench.report(Hit(NONCE), goal=Target(VALUE - 1))
    assert [share.digest[::-1].hex() for share in await bench.checked()] == [BLOCK["pow_hash"]]
    assert bench.device.hardware_errors == 0


async def test_a_false_hit_or_one_outside_the_lease_is_a_hardware_error_and_never_sent(bench):
    bench.report(Hit(NONCE + 1), goal=Target(VALUE))
    bench.report(Hit(NONCE), size=100, goal=Target(VALUE))
    assert await bench.checked() == []
    assert bench.device.hardware_errors == 2


async def test_a_block_survives_a_flood_and_every_other_hit_is_accounted_for(bench):
    bench.report(Hit(NONCE, maybe_block=True), network_goal=Target(VALUE))
    for nonce in range(3 * BACKLOG):
        bench.report(Hit(nonce), network_goal=Target(VALUE))
    first, *others = await bench.checked()
    assert (first.nonce, first.is_block, first.precious) == (NONCE, True, True)
    assert len(others) < BACKLOG
    assert len(others) + bench.ledger.fates["discarded"] == 3 * BACKLOG


@pytest.mark.parametrize(("waited", "order"), [(0, "BCabc"), (BEHIND_SECONDS + 1, "BCcba")])
async def test_the_newest_shares_go_first_once_checking_has_fallen_behind(bench, waited, order):
    for name in "abcBC":
        bench.report(Hit(NONCE, maybe_block=name.isupper()), id=name)
    bench.now += waited
    await until(lambda: len(bench.shares) == len(order))
    assert "".join(share.job.id for share in bench.shares) == order


async def test_only_the_first_block_on_a_tip_is_precious_even_when_tips_interleave(bench):
    for tip in (b"old", b"new", b"old", b"new"):
        bench.report(Hit(NONCE, maybe_block=True), network_goal=Target(VALUE), tip=tip)
    assert [share.precious for share in await bench.checked()] == [True, True, False, False]


async def test_a_hit_reported_twice_is_sent_once(bench):
    bench.report(Hit(NONCE), times=2)
    assert (len(await bench.checked()), bench.device.hardware_errors) == (1, 1)


@pytest.mark.parametrize("hits", [0, 5])
async def test_hits_that_still_wait_at_the_end_are_counted_as_discarded(hits):
    bench = Bench()
    for nonce in range(hits):
        bench.report(Hit(nonce, maybe_block=nonce < 2))
    task = asyncio.create_task(bench.checker.run())
    await asyncio.sleep(0)  # The first is now being hashed.
    task.cancel()
    await asyncio.wait([task])
    assert bench.ledger.found == bench.ledger.fates["discarded"] == hits
