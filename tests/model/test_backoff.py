from poolclient.model.backoff import Backoff


def test_delays_grow_from_one_second_and_never_pass_thirty():
    backoff = Backoff()
    delays = [backoff.next_delay() for _ in range(2000)]
    assert 1 <= delays[0] <= 1.5
    assert delays[:5] == sorted(delays[:5])
    assert all(20 <= delay <= 30 for delay in delays[5:])
    assert len(set(delays)) > 1000


def test_a_reset_starts_again_from_one_second():
    backoff = Backoff()
    for _ in range(10):
        backoff.next_delay()
    backoff.reset()
    assert backoff.next_delay() <= 1.5
