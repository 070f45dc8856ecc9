from hypothesis import given
from hypothesis import strategies as st

from poolclient.engine.scheduler import REMEMBERED, Scheduler
from poolclient.model.job import Header
from poolclient.model.target import Target
from tests.builders import SCRYPT, Counting, make_job


def inputs_of(lease):
    return [lease.work.header.with_nonce(nonce) for nonce in lease.work.nonces]


@given(st.lists(st.tuples(st.integers(0, 4), st.text("ab", max_size=1), st.integers(1, 25))))
def test_repeated_and_overlapping_jobs_never_give_an_input_twice(requests):
    scheduler, searched = Scheduler(), []
    for start, job_id, size in requests:
        job = make_job(id=job_id, template=Counting(start), nonces=range(20))
        if lease := scheduler.lease(job, size):
            assert lease.work.header == job.template.header(lease.index)
            searched += inputs_of(lease)
    assert len(searched) == len(set(searched))


@given(st.integers(1, 30))
def test_a_finite_job_is_covered_whole_and_then_gives_nothing(size):
    scheduler, job = Scheduler(), make_job(nonces=range(5, 25))
    leases = list(iter(lambda: scheduler.lease(job, size), None))
    covered = [(lease.index, nonce) for lease in leases for nonce in lease.work.nonces]
    assert covered == [(index, nonce) for index in range(3) for nonce in range(5, 25)]
    assert scheduler.lease(job, size) is None


def test_the_last_nonce_is_leased_and_the_next_message_follows():
    scheduler, job = Scheduler(), make_job()
    leases = [scheduler.lease(job, size) for size in (2**32 - 1, 9, 9)]
    assert [(lease.index, lease.work.nonces) for lease in leases[1:]] == [
        (0, range(2**32 - 1, 2**32)),
        (1, range(9)),
    ]


def test_a_job_longer_than_the_cursors_memory_still_does_not_start_again():
    scheduler, job = Scheduler(), make_job(template=Counting(count=2**32))
    indexes = [scheduler.lease(job, 2**32).index for _ in range(REMEMBERED + 10)]
    assert indexes == list(range(REMEMBERED + 10))


def test_the_same_message_under_another_algorithm_is_new_work():
    scheduler = Scheduler()
    scheduler.lease(make_job(), 10)
    assert scheduler.lease(make_job(algorithm=SCRYPT), 10).work.nonces == range(10)


def test_a_solo_lease_also_asks_for_hashes_that_beat_the_best_but_only_for_few():
    network, scheduler = Target(2**200), Scheduler()
    solo, pooled = make_job(target=network, network_target=network), make_job(target=network)
    bests = None, Target(2**220), Target(2**100)
    asked = [scheduler.lease(solo, 2**20, best).work.target.value for best in bests]
    assert asked == [2**236 - 1, 2**220, 2**200]
    assert scheduler.lease(pooled, 2**20).work.target == network


def test_a_64_bit_nonce_is_leased_in_pieces_that_share_their_upper_half():
    class Wide(Counting):
        def header(self, index):
            return Header(bytes(40), 32, nonce_size=8, nonce_order="big")

    edge = 0xABCD << 48 | 1 << 32
    job, scheduler = make_job(template=Wide(count=1), nonces=range(edge - 3, edge + 5)), Scheduler()
    below, above = scheduler.lease(job, 100).work, scheduler.lease(job, 100).work
    assert (below.nonces, above.nonces) == (range(edge - 3, edge), range(edge, edge + 5))
    assert above.header.with_nonce(edge + 1)[32:].hex() == "abcd000100000001"
    assert scheduler.lease(job, 100) is None
