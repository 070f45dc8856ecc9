import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.model.job import Share, ShareStatus
from poolclient.net.errors import SharesError
from poolclient.protocols.stratum_v2 import messages as m
from poolclient.protocols.stratum_v2.shares import OpenShares
from tests.builders import make_job
from tests.protocols.stratum_v2.conversation import (
    SET_UP,
    Conversation,
    extended,
    job,
    refusal,
    success,
    tip,
)

JOB = make_job()


def sent(count, block=None):
    """Return open shares whose nonces are their sequence numbers."""
    shares = OpenShares()
    for number in range(1, count + 1):
        shares.add(Share(JOB, 0, number, b"", 0, is_block=number == block), 0)
    return shares


def verdicts(outcomes):
    return {outcome.share.nonce: outcome.status for outcome in outcomes}


def test_a_batch_accepts_the_shares_up_to_its_last_but_not_those_refused():
    talk = Conversation.mining().submit_each(5)
    talk.hear(refusal(2), refusal(3, "stale-share"), success(4, 2))
    assert talk.statuses == ["rejected", "stale", "accepted", "accepted"]
    assert talk.session.awaited == 1


def test_a_batch_that_counts_too_few_waits_for_the_late_refusal():
    shares = sent(3)
    assert verdicts(shares.accept(3, 2, 0) + shares.expire(39)) == {3: "accepted"}
    assert verdicts(shares.refuse(2, ShareStatus.REJECTED, "", 39)) == {
        1: "accepted",
        2: "rejected",
    }


def test_if_no_refusal_comes_only_the_counted_number_are_accepted_and_no_block_on_a_guess():
    shares = sent(4, block=3)
    outcomes = shares.accept(4, 2, 0) + shares.expire(40)
    assert verdicts(outcomes) == {1: "unanswered", 2: "accepted", 3: "unanswered", 4: "accepted"}


def test_a_running_total_gives_no_credit_for_later_batches():
    shares = sent(4)
    assert len(shares.accept(2, 500, 0)) == 2
    assert verdicts(shares.accept(4, 1, 0)) == {4: "accepted"}


@pytest.mark.parametrize(
    "answer", [success(2, 0), success(3, 2), success(0, 2), m.SubmitSharesSuccess(99, 2, 2, 0)]
)
def test_an_acceptance_of_nothing_that_we_sent_accepts_nothing(answer):
    assert Conversation.mining().submit_each(2).hear(answer).wait(60).outcomes == []


def test_a_refusal_after_an_acceptance_is_a_warning_and_no_second_outcome():
    talk = Conversation.mining().submit().hear(success(1, 1), refusal(1))
    assert talk.statuses == ["accepted"]
    assert talk.notices[-1].warning


def test_a_pool_that_answers_in_tens_with_no_timer_is_kept_and_ignores_nothing():
    talk = Conversation.mining(silence=900).submit_each(10, seconds_apart=80)
    assert talk.outcomes == []
    talk.hear(success(10, 10)).submit_each(9, seconds_apart=80)
    assert talk.statuses == ["accepted"] * 10
    left = [(outcome.status, outcome.awaited_batch) for outcome in talk.session.close()]
    assert left == [("unanswered", True)] * 9


def test_a_pool_that_never_answers_is_left_and_next_time_may_have_a_larger_batch():
    talk = Conversation.mining().submit_each(20).wait(39)
    with pytest.raises(SharesError, match="not answered the last 20 shares"):
        talk.wait(1)
    assert [outcome.awaited_batch for outcome in talk.session.close()] == [False] * 20
    talk.reconnect().shake_hands().hear(SET_UP, extended(), job(), tip())
    assert talk.submit_each(30).wait(99).hear(success(30, 30)).statuses == ["accepted"] * 30


def test_the_limit_is_twice_the_largest_batch():
    shares = sent(30 + 59)
    shares.accept(30, 30, 0)
    assert shares.expire(1000) == []
    shares.add(Share(JOB, 0, 0, b"", 0), 1000)
    assert shares.expire(1009) == []
    with pytest.raises(SharesError):
        shares.expire(1010)


@pytest.mark.slow
@settings(max_examples=150)
@given(data=st.data(), is_good=st.lists(st.booleans(), min_size=1, max_size=12))
def test_a_pool_that_judges_in_any_order_and_batches_at_will_has_every_verdict_kept(data, is_good):
    shares, truth = sent(len(is_good)), dict(enumerate(is_good, 1))
    outcomes, batch = [], []
    for number in data.draw(st.permutations(list(truth))):
        if truth[number]:
            batch.append(number)
        else:
            outcomes += shares.refuse(number, ShareStatus.REJECTED, "", 0)
        if batch and data.draw(st.booleans()):
            outcomes, batch = outcomes + shares.accept(max(batch), len(batch), 0), []
    outcomes += shares.accept(max(batch, default=0), len(batch), 0)
    assert len(outcomes) == len(truth)
    assert verdicts(outcomes) == {
        n: "accepted" if good else "rejected" for n, good in truth.items()
    }
