import asyncio
import itertools
from dataclasses import replace
from types import SimpleNamespace

import pytest

from poolclient.devices.feeder import HitSource
from poolclient.devices.watchdog import Watchdog
from poolclient.engine import verifier
from poolclient.engine.scheduler import Scheduler
from poolclient.engine.verifier import BACKLOG, BEHIND_SECONDS, Verifier
from poolclient.events import BestHashFound, HardwareError, HitsDiscarded, ShareFound
from poolclient.model.job import HashResult, Hit
from poolclient.model.target import Target
from tests.builders import Counting, make_job
from tests.known import blocks_of
from tests.programs import until

BLOCK = blocks_of("sha256d")[0]
HEADER, VALUE = bytes.fromhex(BLOCK["header"]), int(BLOCK["pow_hash"], 16)
NONCE = int.from_bytes(HEADER[76:], "little")
JOB = make_job(template=Counting(int.from_bytes(HEADER[:76], "little")), previous_hash=b"tip")


class Bench:
    def __init__(self):
        self.shares, self.hardware_errors, self.discarded = [], 0, 0
        self.verifier, self.serials = Verifier(self.hear), itertools.count()
        self.source = HitSource(0, Watchdog(0))
        self.now = 0

    def hear(self, event):
        match event:
            case ShareFound(share):
                self.shares.append(share)
            case HardwareError():
                self.hardware_errors += 1
            case HitsDiscarded(count=count):
                self.discarded += count

    def report(self, hit, size=2**32, times=1, **changes):
        lease = Scheduler().lease(replace(JOB, **changes), size)
        lease = replace(lease, work=replace(lease.work, serial=next(self.serials)))
        for _ in range(times):
            self.verifier.add(self.source, lease, hit)

    async def checked(self):
        """Return the shares so far, after a marker hit has shown that the queue is empty."""
        self.report(Hit(0), id="last")
        await until(lambda: self.shares and self.shares[-1].job.id == "last")
        return self.shares[:-1]


@pytest.fixture
async def bench(monkeypatch):
    bench = Bench()
    monkeypatch.setattr(verifier, "time", SimpleNamespace(monotonic=lambda: bench.now))
    task = asyncio.create_task(bench.verifier.run())
    yield bench
    task.cancel()


async def test_a_true_hit_becomes_a_share_and_a_near_miss_is_no_error(bench):
    bench.report(Hit(NONCE), target=Target(VALUE))
    bench.report(Hit(NONCE), target=Target(VALUE - 1))
    assert [share.digest[::-1].hex() for share in await bench.checked()] == [BLOCK["pow_hash"]]
    assert bench.hardware_errors == 0


async def test_a_false_hit_or_one_outside_the_lease_is_a_hardware_error_and_never_sent(bench):
    bench.report(Hit(NONCE + 1), target=Target(VALUE))
    bench.report(Hit(NONCE), size=100, target=Target(VALUE))
    assert await bench.checked() == []
    assert bench.hardware_errors == 2


async def test_a_block_survives_a_flood_and_every_other_hit_is_accounted_for(bench):
    bench.report(Hit(NONCE, maybe_block=True), network_target=Target(VALUE))
    for nonce in range(3 * BACKLOG):
        bench.report(Hit(nonce), network_target=Target(VALUE))
    first, *others = await bench.checked()
    assert (first.nonce, first.is_block, first.is_first_block) == (NONCE, True, True)
    assert len(others) < BACKLOG
    assert len(others) + bench.discarded == 3 * BACKLOG


@pytest.mark.parametrize(("waited", "order"), [(0, "BCabc"), (BEHIND_SECONDS + 1, "BCcba")])
async def test_the_newest_shares_go_first_once_checking_has_fallen_behind(bench, waited, order):
    for name in "abcBC":
        bench.report(Hit(NONCE, maybe_block=name.isupper()), id=name)
    bench.now += waited
    await until(lambda: len(bench.shares) == len(order))
    assert "".join(share.job.id for share in bench.shares) == order


async def test_only_the_first_block_on_a_tip_is_first_block_even_when_tips_interleave(bench):
    for tip in (b"old", b"new", b"old", b"new"):
        bench.report(Hit(NONCE, maybe_block=True), network_target=Target(VALUE), previous_hash=tip)
    assert [share.is_first_block for share in await bench.checked()] == [True, True, False, False]


async def test_a_hit_reported_twice_is_sent_once(bench):
    bench.report(Hit(NONCE), times=2)
    assert (len(await bench.checked()), bench.hardware_errors) == (1, 1)


@pytest.mark.parametrize("hits", [0, 5])
async def test_hits_that_still_wait_at_the_end_are_counted_as_discarded(hits):
    bench = Bench()
    for nonce in range(hits):
        bench.report(Hit(nonce, maybe_block=nonce < 2))
    task = asyncio.create_task(bench.verifier.run())
    await asyncio.sleep(0)  # The first is now being hashed.
    task.cancel()
    await asyncio.wait([task])
    assert (bench.shares, bench.discarded) == ([], hits)


async def test_only_a_hash_that_beats_its_pools_best_is_reported_as_the_best():
    events = []
    verifier = Verifier(events.append)
    lease = Scheduler().lease(JOB, 2**32)
    for nonce in (0, NONCE, 1):
        verifier.add(HitSource(0, Watchdog(0)), lease, Hit(nonce))
    running = asyncio.create_task(verifier.run())
    await until(lambda: sum(isinstance(event, ShareFound) for event in events) == 3)
    running.cancel()
    bests = [event.reached.value for event in events if isinstance(event, BestHashFound)]
    assert (len(bests), bests[-1]) == (2, VALUE)


async def test_a_share_carries_the_mix_that_the_host_computed(bench, monkeypatch):
    monkeypatch.setattr(verifier, "reference_result", lambda *_: HashResult(bytes(32), b"the mix"))
    bench.report(Hit(NONCE))
    assert [share.mix for share in await bench.checked()] == [b"the mix"]
