import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.engine.scheduler import Scheduler
from poolclient.net.errors import SourceError
from poolclient.protocols.common.json_lines import read_line
from poolclient.protocols.common.session import MOST_AWAITED
from tests.known import double_sha256
from tests.protocols.damage import damaged
from tests.protocols.stratum.conversation import (
    AUTHORIZED,
    Conversation,
    call,
    difficulty,
    notify,
    subscribed,
)


def methods(talk):
    return [message["method"] for message in talk.sent]


def test_the_login_follows_the_subscription_and_nothing_optional_is_asked():
    talk = Conversation(password="secret")
    assert methods(talk) == ["mining.subscribe"]
    assert talk.hear(subscribed()).sent[1:] == [call("mining.authorize", "me", "secret", id=2)]


def test_an_unanswered_extranonce_subscription_holds_nothing_up():
    talk = Conversation.mining(extranonce_subscribe=True).wait(100)
    assert "mining.extranonce.subscribe" in methods(talk)
    assert talk.jobs


def test_no_job_is_mined_before_the_login_succeeds_and_a_null_result_is_success():
    talk = Conversation().hear(subscribed(), notify())
    assert not talk.jobs
    assert talk.hear({"id": 2, "result": None, "error": None}).jobs


@pytest.mark.parametrize(
    "subscriptions", [["mining.notify", "1"], [["mining.notify", "1"]], [], None]
)
def test_any_shape_of_subscriptions_will_do(subscriptions):
    assert Conversation().hear(subscribed(subscriptions=subscriptions), AUTHORIZED, notify()).jobs


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        ([{"id": 1, "result": "Initialising", "error": None}], "refused to subscribe us: Init"),
        ([subscribed(size=-1)], "extranonce2_size"),
        ([subscribed("xyz")], "extranonce1"),
        ([subscribed(), {"id": 2, "result": False}], "refused the login of me"),
        ([subscribed(), {"id": 2, "error": [24, "bad address"]}], "login of me: bad address"),
        ([call("mining.notify", "a", 5)], "prevhash: not hex"),
        ([notify(tip="")], "prevhash"),
        ([b"HTTP/1.1 400 Bad Request"], "begins with http://"),
        ([b"[" * 50000], "nested more than 32 deep"),
        ([b"9" * 50000], "not a JSON object"),
        ([b"1e" + b"9" * 50], "not a JSON object"),
    ],
)
def test_an_unusable_message_ends_the_connection_with_its_cause(messages, complaint):
    with pytest.raises(SourceError, match=complaint):
        Conversation().hear(*messages)


@pytest.mark.parametrize(
    ("answer", "share_status", "reason"),
    [
        ({"result": True}, "accepted", ""),
        ({"result": True, "error": None}, "accepted", ""),
        ({"result": False, "error": [23, "Above target", None]}, "rejected", "Above target"),
        ({"result": None, "error": [21, "job not found"]}, "stale", "job not found"),
        ({"result": False, "error": None, "reject-reason": "Stale"}, "stale", "Stale"),
        ({"result": False, "error": "Worker mismatch"}, "rejected", "Worker mismatch"),
        ({"result": False, "error": None}, "rejected", "no reason"),
        ({"result": None, "error": None}, "rejected", "no reason"),
        ({"result": True, "error": {"message": "Low"}}, "rejected", "Low"),
        ({"error": {"code": 21, "message": "gone"}}, "stale", "gone"),
        ({"result": [], "error": True}, "rejected", "no reason"),
        ({"result": 1}, "rejected", "no reason"),
    ],
)
def test_every_shape_of_answer_gives_the_right_share_status(answer, share_status, reason):
    (outcome,) = Conversation.mining().submit().wait(3).answer(**answer).outcomes
    assert (outcome.status, outcome.delay) == (share_status, 3)
    assert reason in outcome.reason


def test_a_call_whose_id_collides_with_a_share_is_not_its_answer():
    talk = Conversation.mining().submit()
    number = talk.sent[-1]["id"]
    talk.hear(call("mining.ping", id=number))
    assert talk.sent[-1] == {"id": number, "result": "pong", "error": None}
    assert talk.hear(notify("b", clean=False) | {"id": number}).statuses == []
    assert talk.hear({"id": str(number), "result": True}).statuses == ["accepted"]


def test_the_pools_questions_are_answered_and_unknown_ones_are_not_fatal():
    talk = Conversation.mining().hear(
        call("client.get_version", id="v"),
        call("client.show_message", "hello", id=7),
        call("mining.novelty", id=8),
        call("mining.novelty"),
        {"id": None, "result": [], "error": True},
    )
    version, shown, unknown = talk.sent[2:]
    assert version["result"].startswith("poolclient/")
    assert (shown["id"], shown["result"], talk.notices[0].text) == (7, True, "it says: hello")
    assert unknown["error"][0] == 20


def test_a_pool_that_sends_no_first_job_is_left():
    talk = Conversation().hear(subscribed(), AUTHORIZED).wait(24)
    with pytest.raises(SourceError, match="no job within 25 s"):
        talk.wait(1)


def test_a_silent_pool_is_left_even_with_no_share_to_send():
    talk = Conversation.mining().wait(299)
    with pytest.raises(SourceError, match="silent"):
        talk.wait(1)


def test_a_pool_that_only_pings_counts_as_silent():
    talk = Conversation.mining(silence=10).wait(9).hear(call("mining.ping", id=1))
    with pytest.raises(SourceError, match="silent for 10 s"):
        talk.wait(1)


def test_a_hundred_jobs_a_second_are_allowed_and_a_thousand_end_the_connection():
    def flood(per_second):
        talk = Conversation.mining()
        for n in range(2000):
            talk.now += 1 / per_second
            talk.hear(notify(str(n)))
        return talk

    assert len(flood(100).jobs) == 2001
    with pytest.raises(SourceError, match="more than 100 jobs or other lines a second"):
        flood(1000)


def test_json_may_be_nested_32_deep_and_no_deeper():
    assert Conversation.mining().hear(b'{"x":' + b"[" * 31 + b"]" * 31 + b"}").jobs
    with pytest.raises(SourceError, match="nested more than 32 deep"):
        Conversation.mining().hear(b'{"x":' + b"[" * 32 + b"]" * 32 + b"}")


def test_a_pool_that_stops_answering_is_left_and_its_shares_count_as_unanswered():
    talk = Conversation.mining().submit().wait(20).submit(nonce=1)
    with pytest.raises(SourceError, match="answered no share"):
        talk.wait(20)
    assert [outcome.status for outcome in talk.session.close()] == ["unanswered"] * 2


def test_one_lost_answer_costs_only_that_share():
    talk = Conversation.mining().submit().wait(1).submit(nonce=1).answer(result=True).wait(60)
    assert talk.statuses == ["accepted", "unanswered"]


def test_a_flood_is_discarded_with_one_warning_but_a_block_is_sent():
    talk = Conversation.mining()
    (job,) = talk.jobs
    for nonce in range(MOST_AWAITED + 5):
        talk.submit(job, nonce=nonce)
    assert (talk.statuses, len(talk.notices)) == (["discarded"] * 5, 1)
    assert talk.submit(nonce=0xB10C, is_first_block=True).sent[-1]["params"][4] == "0000b10c"


VALID_MESSAGES = [
    notify("b"),
    subscribed(),
    difficulty(2),
    call("mining.set_extranonce", "cc", 2),
    call("client.show_message", "hi", id=3),
    {"id": 4, "result": None, "error": [21, "stale"]},
]


@settings(max_examples=400)
@given(st.booleans(), st.lists(damaged(VALID_MESSAGES) | st.binary(max_size=20), max_size=4))
def test_a_damaged_line_costs_at_most_the_connection(logged_in, messages):
    talk = Conversation.mining().submit() if logged_in else Conversation()
    with contextlib.suppress(SourceError):
        talk.hear(*messages)
    assert all(len(job.template.header(0).data) == 80 for job in talk.jobs)
    assert len(talk.outcomes + talk.session.close()) == logged_in


STEPS = st.one_of(
    st.builds(notify, st.sampled_from("ab"), st.booleans(), st.sampled_from(["01", "03"])),
    st.builds(call, st.just("mining.set_extranonce"), st.sampled_from(["aa", "aa00"]), st.just(2)),
    st.builds(difficulty, st.sampled_from([1, 2])),
    st.sampled_from(["find", "find", "submit", "submit"]),
)


@settings(max_examples=300)
@given(st.lists(STEPS, max_size=30))
def test_shares_are_never_repeated_nor_sent_under_the_wrong_job(steps):
    talk, scheduler = Conversation.mining(), Scheduler()
    extranonce1, pools_view, found, roots = "aabb", {"a": "01aabb"}, [], []
    for step in steps:
        if step == "find":
            found.append(scheduler.lease(talk.jobs[-1], 2**31))
        elif step == "submit" and found:
            lease, before = found.pop(0), len(talk.sent)
            talk.submit(lease.job, lease.index, lease.work.nonces.start)
            for _, job_id, extranonce2, _, nonce in (m["params"] for m in talk.sent[before:]):
                root = double_sha256(bytes.fromhex(f"{pools_view[job_id]}{extranonce2}02"))
                assert root == lease.work.header.data[36:68]
                roots.append((root, nonce))
        elif isinstance(step, dict):
            talk.hear(step)
            params = step["params"]
            if step["method"] == "mining.set_extranonce":
                extranonce1 = params[0]
            elif step["method"] == "mining.notify":
                job_id, coinbase, clean = params[0], params[2], params[8]
                if clean:
                    pools_view.clear()
                pools_view[job_id] = coinbase + extranonce1
    assert len(roots) == len(set(roots))


@pytest.mark.parametrize("number", [b"1e999999999", b"1e-999999999", b"0." + b"3" * 10**6], ids=len)
def test_a_number_too_vast_to_compute_with_is_never_computed_with(number):
    """The parsed type is checked first, because exact arithmetic would hang the interpreter."""
    line = b'{"method":"mining.set_extranonce","params":["",%s]}' % number
    assert isinstance(read_line(line)["params"][1], float)
    with contextlib.suppress(SourceError):
        Conversation.mining().hear(line)


def test_a_pool_that_answers_a_ping_is_not_left_for_sending_no_job():
    talk = Conversation.mining()
    for _ in range(5):
        assert talk.wait(295).sent[-1]["method"] == "mining.ping"
        talk.answer(result="pong")
    talk.wait(295).answer(error=[20, "unknown method", None])
    with pytest.raises(SourceError, match="silent"):
        talk.wait(5)


JUST_AT_DIFFICULTY_ONE = 0xFFFF << 208


def miningcore():
    """Replay Miningcore's handshake for a password that sets a difficulty with d=.

    Miningcore sends that difficulty after the first job, and enforces it at once.
    """
    return Conversation().hear(subscribed(), difficulty(1), notify(), AUTHORIZED, difficulty(8))


def test_raises_apply_at_once_after_a_share_is_rejected_for_missing_one():
    talk = miningcore().submit(value=JUST_AT_DIFFICULTY_ONE)
    talk.answer(error={"code": 23, "message": "low difficulty share (1.0)"})
    talk.hear(difficulty(32), difficulty(2))
    assert [(job.difficulty, job.clean) for job in talk.jobs] == [
        (1, True),
        (8, False),
        (32, False),
    ]
    assert talk.submit(talk.jobs[0], value=JUST_AT_DIFFICULTY_ONE).statuses[-1] == "discarded"

    talk.reconnect().hear(subscribed(), difficulty(1), notify(), AUTHORIZED, difficulty(8))
    assert talk.jobs[-1].difficulty == 8


@pytest.mark.parametrize(
    ("value", "reason"), [(0, [23, "Low difficulty"]), (JUST_AT_DIFFICULTY_ONE, [22, "Duplicate"])]
)
def test_a_rejection_that_no_raise_explains_changes_nothing(value, reason):
    talk = miningcore().submit(value=value).answer(error=reason).hear(difficulty(32))
    assert [job.difficulty for job in talk.jobs] == [1]
