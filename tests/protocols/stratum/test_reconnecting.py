"""Tests what the next connection inherits: a redirect, a session id and a count of hang-ups."""

from fractions import Fraction

import pytest

from poolclient.config.pool import Redirects
from poolclient.config.values import Address
from poolclient.model.job import ShareStatus
from poolclient.net.errors import ReconnectError, SourceError
from tests.protocols.stratum.conversation import AUTHORIZED, Conversation, call, notify, subscribed


@pytest.mark.parametrize(
    ("redirects", "params", "address", "wait"),
    [
        ("same-host", [], None, 0),
        ("same-host", ["", 0, 7], None, 7),
        ("same-host", ["POOL", "3334", 10**9], Address("POOL", 3334), 300),
        ("same-host", [None, 2], Address("pool", 2), 0),
        ("same-host", ["thief.pool", 1], None, 0),
        ("same-host", ["pool", 70000, -1], None, 0),
        ("none", ["pool", 2], None, 0),
        ("any", ["::1", 2], Address("::1", 2), 0),
        ("any", ["a b", 2], None, 0),
        ("any", [["pool"], {}], None, 0),
    ],
)
def test_a_redirect_is_followed_only_as_far_as_is_allowed(redirects, params, address, wait):
    with pytest.raises(ReconnectError) as request:
        Conversation(redirects=Redirects(redirects)).hear(call("client.reconnect", *params))
    assert (request.value.address, request.value.wait) == (address, wait)


def with_session():
    return Conversation().hear(
        subscribed(subscriptions=[["mining.notify", "s1"]]), AUTHORIZED, notify()
    )


@pytest.mark.parametrize(
    ("extranonce1", "statuses"), [("aabb", []), ("ccdd", [ShareStatus.DISCARDED])]
)
def test_old_shares_are_sent_after_a_reconnection_only_if_the_session_resumed(
    extranonce1, statuses
):
    talk = with_session()
    (old,) = talk.jobs
    assert talk.reconnect().sent[0]["params"][1:] == ["s1"]
    talk.hear(subscribed(extranonce1), AUTHORIZED, notify("b", clean=False)).submit(old)
    assert (talk.statuses, talk.jobs[0].clean) == (statuses, bool(statuses))


def test_a_clean_job_that_is_replaced_before_the_login_still_ends_the_old_jobs():
    talk = with_session()
    (old,) = talk.jobs
    talk.reconnect().hear(subscribed(), notify("b"), notify("c", clean=False), AUTHORIZED)
    assert talk.submit(old).statuses == ["discarded"]


def test_a_pool_that_will_not_resume_is_offered_no_session_the_next_time():
    talk = with_session().reconnect()
    with pytest.raises(SourceError, match="refused to subscribe"):
        talk.answer(error=[20, "unknown session"])
    assert len(talk.reconnect().sent[0]["params"]) == 1


def test_an_optional_request_that_makes_the_pool_hang_up_is_given_up():
    talk, asked = Conversation(suggest_difficulty=Fraction(1000)), []
    for _ in range(4):
        talk.hear(subscribed(), AUTHORIZED, notify())
        suggestions = [m["params"] for m in talk.sent if m["method"] == "mining.suggest_difficulty"]
        asked.append(str(suggestions))
        talk.wait(0 if suggestions else 100).reconnect()
    assert asked == ["[[1000]]", "[[1000]]", "[]", "[]"]


def test_a_refused_suggestion_is_not_fatal():
    talk = Conversation(suggest_difficulty=Fraction("0.5")).hear(subscribed(), AUTHORIZED)
    assert talk.sent[-1]["params"] == [0.5]
    assert talk.answer(error=[20, "no"]).hear(notify()).wait(60).jobs
