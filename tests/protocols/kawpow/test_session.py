import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.net.errors import ReconnectError, SourceError
from tests.protocols.damage import damaged
from tests.protocols.kawpow.conversation import TARGET, KawpowConversation, notify, subscribed
from tests.protocols.kawpow.facts import BLOCK, FIRST_SEED, SHARE
from tests.protocols.stratum import conversation as bitcoin
from tests.protocols.stratum.conversation import AUTHORIZED, call

OTHER_HEADER = "ab" * 32


def test_a_real_share_is_submitted_as_its_pool_took_it():
    talk = KawpowConversation().hear(subscribed(), call("mining.set_target", TARGET), notify())
    assert talk.jobs == []
    talk.hear(AUTHORIZED).submit().answer(result=True, error=None)
    subscribe, authorize, submit = talk.sent
    assert (subscribe["method"], authorize["params"]) == ("mining.subscribe", ["me", "x"])
    values = [f"0x{value}" for value in (SHARE.nonce, SHARE.header_hash, SHARE.mix)]
    assert (submit["method"], submit["params"]) == ("mining.submit", ["me", "9d", *values])
    assert talk.outcomes[0].share.header.hex() == SHARE.header_hash + SHARE.nonce
    assert talk.statuses == ["accepted"]


def test_a_job_has_the_height_epoch_and_difficulty_that_the_pool_means():
    (job,) = KawpowConversation.mining().jobs
    assert (job.height, job.algorithm.epoch.number, job.difficulty) == (4415577, 588, 1 / 256)
    assert job.nonces == range(0xEF00 << 48, 0xEF01 << 48)


def test_the_bits_tell_a_real_block_from_a_real_share():
    (job,) = KawpowConversation.logged_in().hear(notify(bits=BLOCK.bits)).jobs
    block, share = bytes.fromhex(BLOCK.hash), bytes.fromhex(SHARE.hash)
    assert (job.target.met_by(share), job.is_solo) == (True, False)
    assert (job.network_target.met_by(block), job.network_target.met_by(share)) == (True, False)


def test_a_job_without_bits_can_be_mined():
    message = notify()
    del message["params"][-1]
    assert KawpowConversation.logged_in().hear(message).jobs[0].network_target is None


@pytest.mark.parametrize(
    "message", [call("mining.set_target", "01"), call("mining.set_difficulty", 1000)]
)
def test_only_the_target_in_the_job_counts(message):
    talk = KawpowConversation.logged_in().hear(message, notify(), message)
    assert [job.target.value for job in talk.jobs] == [int(TARGET, 16)]


@pytest.mark.parametrize(
    ("result", "first", "count"),
    [
        ([None, "a1B2c3"], 0xA1B2C3 << 40, 2**40),
        ([["mining.notify", "5e55"], "0001", 6], 1 << 48, 2**48),
        (["session", "0xabc"], 0xABC << 52, 2**52),
    ],
)
def test_the_prefix_is_the_second_item_of_any_subscription(result, first, count):
    talk = KawpowConversation().hear({"id": 1, "result": result}, AUTHORIZED, notify())
    assert talk.jobs[0].nonces == range(first, first + count)


@pytest.mark.parametrize("prefix", ["", None])
def test_with_no_prefix_rigs_start_at_different_nonces(prefix):
    greeting = subscribed(prefix), AUTHORIZED, notify()
    first, second = (KawpowConversation().hear(*greeting).jobs[0].nonces for _ in range(2))
    assert first.start != second.start


@pytest.mark.parametrize("job_id", ["0" * 60 + "cccd", 7])
def test_a_job_id_goes_back_as_it_came_and_a_nonce_keeps_its_leading_zeros(job_id):
    message = notify(job_id, header_hash="0x" + SHARE.header_hash.upper())
    del message["id"]
    talk = KawpowConversation().hear(subscribed("0000"), AUTHORIZED, message).submit(nonce="a")
    assert talk.sent[-1]["params"][1:4] == [job_id, "0x000000000000000a", f"0x{SHARE.header_hash}"]


def test_a_new_prefix_applies_from_the_next_job():
    talk = KawpowConversation.mining().hear(call("mining.set_extranonce", "a1b2"))
    talk.hear(notify("9e", clean=False)).submit(talk.jobs[0])
    assert [job.nonces.start >> 48 for job in talk.jobs] == [0xEF00, 0xA1B2]
    assert talk.sent[-1]["params"][1:3] == ["9d", f"0x{SHARE.nonce}"]


def test_a_prefix_that_is_set_before_the_subscription_is_answered_takes_precedence():
    talk = KawpowConversation().hear(call("mining.set_extranonce", "a1b2"), subscribed())
    assert talk.hear(AUTHORIZED, notify()).jobs[0].nonces.start >> 48 == 0xA1B2


@pytest.mark.parametrize(
    ("messages", "statuses"),
    [
        ([notify("9e", header_hash=OTHER_HEADER, clean=False)], []),
        ([notify()], []),
        ([notify("9e", header_hash=OTHER_HEADER)], ["discarded"]),
        ([notify("9e", clean=False, height=SHARE.height + 1)], ["discarded"]),
        ([notify(header_hash=OTHER_HEADER, clean=False)], ["discarded"]),
        ([notify(target="01", clean=False)], ["discarded"]),
        ([call("mining.set_extranonce", "a1b2"), notify(clean=False)], ["discarded"]),
        ([notify(str(number), clean=False) for number in range(32)], ["discarded"]),
    ],
    ids=["kept", "repeated", "clean", "height", "reused id", "harder", "prefix", "forgotten"],
)
def test_a_share_is_sent_only_while_the_pool_would_take_it(messages, statuses):
    talk = KawpowConversation.mining().hear(*messages)
    talk.submit(talk.jobs[0])
    assert (talk.statuses, talk.session.awaited) == (statuses, 1 - len(statuses))


def test_a_repeated_job_does_not_interrupt_the_devices():
    assert len(KawpowConversation.mining().hear(notify()).jobs) == 1


def test_a_share_of_an_earlier_connection_is_discarded_at_once():
    talk = KawpowConversation.mining()
    (job,) = talk.jobs
    assert not talk.reconnect().session.is_resuming
    assert talk.submit(job).statuses == ["discarded"]


def test_a_hash_market_may_jump_to_any_height_between_two_jobs():
    lower = notify("a", height=5, seed=FIRST_SEED, clean=False)
    higher = notify("b", height=BLOCK.height, seed=BLOCK.seed, clean=False)
    jobs = KawpowConversation.mining().hear(lower, higher).jobs
    assert [job.algorithm.epoch.number for job in jobs] == [588, 0, 598]
    assert all(job.clean for job in jobs)
    assert len({job.previous_hash for job in jobs}) == 3


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ({"result": None, "error": [20, "job not found"]}, "stale"),
        ({"result": None, "error": [20, "kawpow validation failed"]}, "rejected"),
        ({"result": None, "error": [22, "duplicate share", None]}, "rejected"),
        ({"result": None, "error": [24]}, "rejected"),
        ({"result": None, "error": None}, "rejected"),
        ({"result": "true"}, "rejected"),
    ],
)
def test_only_true_accepts_a_share_and_the_text_of_error_20_tells_a_stale_one(answer, status):
    assert KawpowConversation.mining().submit().answer(**answer).statuses == [status]


def test_a_refusal_of_the_extranonce_subscription_is_harmless():
    talk = KawpowConversation.logged_in(extranonce_subscribe=True)
    assert talk.sent[-1]["method"] == "mining.extranonce.subscribe"
    talk.answer(result=False, error=[20, "Not supported.", None]).hear(notify())
    assert len(talk.jobs) == 1


def test_a_silent_pool_is_pinged_and_then_left():
    talk = KawpowConversation.mining(silence=30).wait(25)
    assert talk.sent[-1]["method"] == "mining.ping"
    with pytest.raises(SourceError, match="silent for 30 s"):
        talk.wait(5)


def test_a_request_to_reconnect_is_obeyed():
    with pytest.raises(ReconnectError, match="sends us on to pool:2"):
        KawpowConversation.mining().hear(call("client.reconnect", "pool", 2))


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        ([{"id": 1, "result": None, "error": [20, "full"]}], "refused to subscribe us: full"),
        ([{"id": 1, "result": [None]}], "malformed subscription: prefix"),
        ([subscribed("ab" * 8)], "prefix: 16 hex digits, where 0 to 10 belong"),
        ([subscribed(), {"id": 2, "result": False}], "refused the login of me"),
        ([notify(header_hash="ab")], "header_hash: 2 hex digits, where 64 belong"),
        ([notify(seed="z" * 64)], "seed: not hex text"),
        ([notify(target="00")], "target: zero"),
        ([notify(height=-1)], "height: not a whole number from 0"),
        ([notify(bits="1" * 9)], "bits"),
        ([bitcoin.notify()], "Bitcoin's kind"),
        ([call("mining.notify", "7c", SHARE.seed, SHARE.header_hash, True)], "use -a etchash"),
        ([call("mining.notify", *notify()["params"][:5])], "use -a etchash"),
    ],
)
def test_what_ends_a_connection_is_named(messages, complaint):
    with pytest.raises(SourceError, match=complaint):
        KawpowConversation().hear(*messages)


@pytest.mark.slow
@given(st.permutations([subscribed(), AUTHORIZED, call("mining.set_target", TARGET), notify()]))
def test_the_greeting_gives_the_same_job_in_any_order(messages):
    # The wait lets the login go out before the subscription is answered.
    talk = KawpowConversation().wait(2).hear(*messages)
    assert talk.jobs == KawpowConversation.mining().jobs


GREETING = [subscribed(), AUTHORIZED, call("mining.set_extranonce", "ef"), notify()]


@pytest.mark.slow
@settings(max_examples=500)
@given(at=st.integers(0, len(GREETING)), message=damaged(GREETING))
def test_a_damaged_message_is_refused_or_leaves_jobs_that_can_be_mined(at, message):
    talk = KawpowConversation()
    with contextlib.suppress(SourceError):
        talk.hear(*GREETING[:at], message, *GREETING[at:])
    for job in talk.jobs:
        assert len(job.template.header(0).with_nonce(job.nonces[-1])) == 40
        assert 0 < job.target.value < 2**256
        assert job.algorithm.height == job.height
