import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest

from poolclient.algorithms import parse_algorithm
from poolclient.devices.feeder import HitSource
from poolclient.devices.watchdog import Watchdog
from poolclient.engine import check_queues, verifier
from poolclient.engine.backlog import BEHIND_SECONDS, HITS_AT_ONCE, MOST_SHARES
from poolclient.engine.scheduler import Scheduler
from poolclient.engine.verifier import Verifier
from poolclient.events import BestHashFound, HardwareError, HitsDiscarded, ShareFound
from poolclient.model.job import HashResult, Header, Hit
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
        self.verifier.use(1)  # With one thread, the hits of an algorithm are judged in order.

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
    for nonce in range(3 * MOST_SHARES):
        bench.report(Hit(nonce), network_target=Target(VALUE))
    first, *others = await bench.checked()
    assert (first.nonce, first.is_block, first.is_first_block) == (NONCE, True, True)
    assert len(others) < MOST_SHARES
    assert len(others) + bench.discarded == 3 * MOST_SHARES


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
    verifier.use(1)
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


async def test_a_hardware_error_shows_every_digit_of_a_64_bit_nonce(bench, caplog):
    template = SimpleNamespace(count=1, header=lambda index: Header(bytes(80), 72, nonce_size=8))
    bench.report(Hit(0xABC), template=template, target=Target(1))
    await until(lambda: bench.hardware_errors)
    assert "nonce 0000000000000abc does not hash" in caplog.text


SLOW, OTHER_SLOW = parse_algorithm("cn/gpu"), parse_algorithm("cn/0")
LARGE, LARGER = parse_algorithm("scrypt-chacha:21"), parse_algorithm("scrypt-chacha:22")
GIB = 2**30


class HeldHashes:
    """Stands in for the reference hash. Any hash but sha256d's lasts until it is released."""

    def __init__(self):
        self.begun, self._gates, self._is_open = [], {}, False

    def __call__(self, algorithm, header):
        nonce = int.from_bytes(header[76:], "little")
        if algorithm != JOB.algorithm and nonce:
            gate = self._gates.setdefault(nonce, threading.Event())
            self.begun.append(nonce)
            if not self._is_open:
                gate.wait()
        return HashResult(bytes(31) + b"\1")

    def release(self, nonce):
        self._gates.setdefault(nonce, threading.Event()).set()

    def release_all(self):
        self._is_open = True
        for nonce in list(self._gates):
            self.release(nonce)


@pytest.fixture
def held(monkeypatch):
    hashes = HeldHashes()
    monkeypatch.setattr(verifier, "reference_result", hashes)
    monkeypatch.setattr(check_queues, "usable_memory", lambda: 4 * GIB)
    yield hashes
    hashes.release_all()


async def warm_up(bench, algorithm, threads):
    """Finish one hash of the algorithm, after which it may use several threads."""
    bench.verifier.use(threads)
    bench.report(Hit(0), algorithm=algorithm)
    await until(lambda: bench.shares)
    bench.shares.clear()


def report_all(bench, algorithm, nonces):
    for nonce in nonces:
        bench.report(Hit(nonce), algorithm=algorithm)


async def begun_by_now(bench, held, count):
    """Return the held hashes that have begun, once there are `count` and a fast hit has passed."""
    await until(lambda: len(held.begun) >= count)
    await bench.checked()
    bench.shares.pop()
    return sorted(held.begun)


async def test_hits_are_hashed_side_by_side_up_to_a_limit_that_can_be_changed(held, bench):
    await warm_up(bench, SLOW, threads=3)
    report_all(bench, SLOW, range(1, 9))
    assert await begun_by_now(bench, held, 3) == [1, 2, 3]
    bench.verifier.use(5)
    assert await begun_by_now(bench, held, 5) == [1, 2, 3, 4, 5]
    held.release_all()
    await until(lambda: len(bench.shares) == 8)
    assert sorted(share.nonce for share in bench.shares) == list(range(1, 9))


@pytest.mark.parametrize(("cores", "threads"), [(0.5, 1), (3, 1), (8, 4)])
async def test_the_default_is_half_of_the_usable_cores(held, bench, monkeypatch, cores, threads):
    monkeypatch.setattr(check_queues, "usable_cores", lambda: cores)
    await warm_up(bench, SLOW, threads=None)
    report_all(bench, SLOW, range(1, 9))
    assert len(await begun_by_now(bench, held, threads)) == threads


async def test_the_first_hash_of_a_new_epoch_waits_for_its_cache_alone(held, bench):
    kawpow = parse_algorithm("kawpow")
    await warm_up(bench, kawpow.at_height(0), threads=4)
    report_all(bench, kawpow.at_height(7500), [1, 2, 3])
    report_all(bench, kawpow.at_height(7499), [4, 5])
    assert await begun_by_now(bench, held, 3) == [1, 4, 5]


@pytest.mark.slow
async def test_a_flood_of_slow_hits_neither_delays_nor_displaces_a_fast_one(held, bench):
    await warm_up(bench, SLOW, threads=2)
    bench.report(Hit(1), id="before")
    report_all(bench, SLOW, range(1, 2 * HITS_AT_ONCE))
    bench.report(Hit(2), id="after")
    await until(lambda: len(bench.shares) == 2)
    assert {share.job.id for share in bench.shares} == {"before", "after"}
    held.release_all()
    await until(lambda: len(bench.shares) + bench.discarded == 2 * HITS_AT_ONCE + 1)
    assert len(bench.shares) == MOST_SHARES + 2


async def test_a_free_thread_goes_to_the_algorithm_that_has_the_fewest(held, bench):
    await warm_up(bench, OTHER_SLOW, threads=4)
    await warm_up(bench, SLOW, threads=4)
    report_all(bench, SLOW, range(1, 9))
    await begun_by_now(bench, held, 4)
    report_all(bench, OTHER_SLOW, range(11, 19))
    await begun_by_now(bench, held, 5)
    held.release(1)
    held.release(2)
    assert await begun_by_now(bench, held, 6) == [1, 2, 3, 4, 11, 12]


async def test_large_scratchpads_share_a_quarter_of_the_memory_and_take_turns(held, bench):
    await warm_up(bench, LARGE, threads=8)
    report_all(bench, LARGE, [1, 2, 3, 4])
    assert await begun_by_now(bench, held, 2) == [1, 2]
    report_all(bench, LARGER, [5])
    held.release(1)
    await until(lambda: bench.shares)
    assert await begun_by_now(bench, held, 2) == [1, 2]
    held.release(2)
    assert await begun_by_now(bench, held, 3) == [1, 2, 5]


async def test_a_scratchpad_beyond_the_allowance_is_hashed_alone(held, bench):
    huge = parse_algorithm("scrypt-chacha:23")
    await warm_up(bench, huge, threads=8)
    report_all(bench, huge, [1, 2])
    assert await begun_by_now(bench, held, 1) == [1]


async def test_a_possible_block_does_not_wait_for_a_thread(held, bench):
    report_all(bench, SLOW, [1, 2])
    await begun_by_now(bench, held, 1)
    bench.report(Hit(3, maybe_block=True), algorithm=SLOW)
    assert await begun_by_now(bench, held, 2) == [1, 3]


async def test_of_two_blocks_that_are_hashed_together_only_one_is_the_first(held, bench):
    await warm_up(bench, SLOW, threads=4)
    for nonce in (1, 2):
        bench.report(Hit(nonce, maybe_block=True), algorithm=SLOW, network_target=JOB.target)
    await begun_by_now(bench, held, 2)
    held.release_all()
    await until(lambda: len(bench.shares) == 2)
    assert [share.is_first_block for share in bench.shares] == [True, False]


async def test_two_copies_of_a_hit_that_are_hashed_together_give_one_share(held, bench):
    await warm_up(bench, SLOW, threads=4)
    bench.report(Hit(1), times=2, algorithm=SLOW)
    await begun_by_now(bench, held, 2)
    held.release_all()
    await until(lambda: bench.shares and bench.hardware_errors)
    assert (len(bench.shares), bench.hardware_errors) == (1, 1)


async def test_slow_hashes_leave_the_threads_of_name_look_ups_free(held, bench):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    report_all(bench, SLOW, [1])
    await begun_by_now(bench, held, 1)
    async with asyncio.timeout(10):
        assert await asyncio.to_thread(str, 1) == "1"


async def test_a_stop_waits_for_possible_blocks_and_for_no_other_hash(held):
    bench = Bench()
    running = asyncio.create_task(bench.verifier.run())
    report_all(bench, SLOW, [1, 2])
    await until(lambda: held.begun)
    for nonce, tip in ((3, b"a"), (4, b"a"), (5, b"b")):
        block = {"network_target": JOB.target, "previous_hash": tip}
        bench.report(Hit(nonce, maybe_block=True), algorithm=SLOW, **block)
    await until(lambda: len(held.begun) == 2)
    running.cancel()
    await until(lambda: bench.discarded)
    held.release(3)
    held.release(5)
    await asyncio.wait([running])
    assert ([share.nonce for share in bench.shares], bench.discarded) == ([3, 5], 3)
    assert held.begun == [1, 3, 5]


async def test_a_hash_that_raises_ends_the_verifier_and_its_hits_are_still_counted(monkeypatch):
    monkeypatch.setattr(verifier, "reference_result", lambda *_: 1 / 0)
    bench = Bench()
    report_all(bench, SLOW, [1, 2, 3])
    with pytest.raises(ZeroDivisionError):
        await bench.verifier.run()
    assert bench.discarded == 3


def test_idle_queues_are_forgotten_as_epochs_pass():
    every, kawpow = check_queues.CheckQueues(), parse_algorithm("kawpow")
    for epoch in range(2 * check_queues.REMEMBERED_QUEUES + 1):
        every.of(kawpow.at_height(7500 * epoch))
    assert len(list(every)) <= check_queues.REMEMBERED_QUEUES
