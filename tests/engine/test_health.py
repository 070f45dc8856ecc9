from hypothesis import given
from hypothesis import strategies as st

from poolclient.engine.health import PoolHealth, pool_to_mine, pools_to_connect
from poolclient.model.job import ShareStatus


def verdicts(pattern, seconds_apart):
    pool, statuses = (
        PoolHealth(),
        {"+": ShareStatus.ACCEPTED, "-": ShareStatus.REJECTED, "s": ShareStatus.STALE},
    )
    found = []
    for number, sign in enumerate(pattern):
        pool.record_answer(statuses[sign], number * seconds_apart)
        found.append(pool.rejects_nearly_all(number * seconds_apart))
    return found


def test_a_short_burst_of_refusals_is_no_reason_to_leave():
    assert not any(verdicts("+" * 5 + "-" * 150 + "+" * 300, 0.1))
    assert not any(verdicts("+" + "-" * 9 + "+++", 60))
    assert not any(verdicts("--+" * 100, 1))


def test_refusing_nine_in_ten_for_twenty_seconds_is():
    assert verdicts("-s" * 50, 1).index(True) == 20
    assert verdicts("-" * 50, 60).index(True) == 9
    assert any(verdicts(("-" * 19 + "+") * 20, 0.1))


def test_the_wait_to_go_back_doubles_while_a_pool_takes_no_shares_and_not_otherwise():
    pool, waits = PoolHealth(), []
    for over_shares in (False, False, *[True] * 7):
        pool.record_failure(0, over_shares)
        waits.append(pool.failback_delay)
    assert waits == [30, 30, 30, 60, 120, 240, 480, 900, 900]
    for _ in range(5):
        pool.record_answer(ShareStatus.ACCEPTED, 0)
    pool.record_failure(0)
    assert pool.failback_delay == 30


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.integers(0, 40)), max_size=40))
def test_whatever_pools_do_one_with_a_job_is_mined_and_all_above_it_are_tried(events):
    pools, present, now = [PoolHealth() for _ in range(4)], None, 0
    for place, works, seconds in events:
        now += seconds
        if pools[place] in pools_to_connect(pools, present):
            (pools[place].record_job if works else pools[place].record_failure)(now)
        before, present = present, pool_to_mine(pools, present, now)
        wanted = pools_to_connect(pools, present)
        assert (present is None) == all(pool.ready_since is None for pool in pools)
        assert wanted == pools[: len(wanted)]
        assert present in (None, wanted[-1])
        if before and before.ready_since is not None and present is not before:
            assert pools.index(present) < pools.index(before)
            assert now - present.ready_since >= present.failback_delay
