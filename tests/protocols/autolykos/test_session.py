import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.net.errors import SourceError
from tests.protocols.autolykos.conversation import (
    HASH,
    HEIGHT,
    MESSAGE,
    NONCE,
    B,
    ErgoConversation,
    notify,
    subscribed,
)
from tests.protocols.damage import damaged
from tests.protocols.kawpow import conversation as kawpow
from tests.protocols.stratum import conversation as bitcoin
from tests.protocols.stratum.conversation import AUTHORIZED, call, difficulty

OTHER = "ab" * 32


def test_a_real_share_is_sent_with_its_own_part_and_its_whole_nonce():
    talk = ErgoConversation.mining().submit().answer(result=True, error=None)
    (job,) = talk.jobs
    assert job.template.header(0).with_nonce(int(NONCE, 16)).hex() == MESSAGE + NONCE
    assert (job.algorithm.height, job.nonces) == (HEIGHT, range(0x0623 << 48, 0x0624 << 48))
    assert float(job.difficulty) == pytest.approx(2**32)
    assert talk.sent[-1]["params"] == ["me", "3f", "60e36e133e4d", "", "062360e36e133e4d"]
    assert talk.statuses == ["accepted"]


@pytest.mark.parametrize(
    ("b", "d", "bound", "network_bound"),
    [
        (B, 1, B, None),
        (B + 1, 1000, 1000 * B + 1000, B + 1),
        (10**60 + 10, 2.1, 21 * 10**59 + 21, 10**60 + 10),
        (B, 0.5, B // 2, None),
        (B, 10**20, 2**256, B),
        # Miningcore sends these to NiceHash for its difficulty 3.
        ((0xFFFF << 208) * 21845 // 65536, 3 * 2**32, (0xFFFF << 208) * 21845 // 65536, None),
    ],
    ids=["share's", "network's", "fractional", "below one", "capped", "restated"],
)
def test_the_target_is_strictly_below_b_times_d(b, d, bound, network_bound):
    (job,) = ErgoConversation.logged_in().hear(difficulty(d), notify(b=str(b))).jobs
    assert job.target.value + 1 == bound
    assert (job.network_target and job.network_target.value + 1) == network_bound
    assert not job.is_solo


@pytest.mark.parametrize(("margin", "statuses"), [(0, ["discarded"]), (1, [])])
def test_a_hash_that_equals_b_is_not_sent(margin, statuses):
    talk = ErgoConversation.logged_in().hear(notify(b=str(int(HASH, 16) + margin))).submit()
    assert talk.statuses == statuses


def test_a_first_d_that_follows_the_first_job_applies_to_it():
    talk = ErgoConversation.logged_in().hear(notify(), difficulty(32))
    assert [(job.target.value + 1, job.clean) for job in talk.jobs] == [(B, True), (32 * B, False)]


@pytest.mark.parametrize(("is_immediate", "bounds"), [(False, [B]), (True, [B, 8 * B])])
def test_an_easier_d_waits_for_the_next_job_unless_the_operator_says_not(is_immediate, bounds):
    talk = ErgoConversation.mining(immediate_difficulty=is_immediate).hear(difficulty(8))
    assert [job.target.value + 1 for job in talk.jobs] == bounds
    assert talk.hear(notify("40", message=OTHER)).jobs[-1].target.value + 1 == 8 * B


def test_a_harder_d_applies_at_once_to_every_job():
    talk = ErgoConversation.mining().hear(notify("40", message=OTHER, clean=False))
    talk.hear(difficulty(0.25)).submit(talk.jobs[0])
    assert (talk.jobs[-1].target.value + 1, talk.statuses) == (B // 4, ["discarded"])


@pytest.mark.parametrize("d", [0, -1, "many", None])
def test_an_unusable_d_is_ignored_with_a_warning(d):
    talk = ErgoConversation.mining().hear(difficulty(d), notify("40", message=OTHER))
    assert (talk.jobs[-1].target.value + 1, talk.notices[0].warning) == (B, True)


@pytest.mark.parametrize(
    ("height", "clean", "is_void"),
    [
        (HEIGHT, False, False),
        (HEIGHT, True, True),
        (HEIGHT + 1, False, True),
        (HEIGHT - 1, False, True),
    ],
)
def test_a_clean_job_or_another_height_voids_the_earlier_jobs(height, clean, is_void):
    talk = ErgoConversation.mining().hear(notify("40", height, OTHER, clean=clean))
    talk.submit(talk.jobs[0])
    assert (talk.jobs[1].clean, talk.statuses == ["discarded"]) == (is_void, is_void)


def test_a_new_prefix_applies_from_the_next_job():
    talk = ErgoConversation.mining().hear(call("mining.set_extranonce", "062360e3", 4)).submit()
    talk.hear(notify("40", clean=False)).submit()
    assert [sent["params"][2] for sent in talk.sent[-2:]] == ["60e36e133e4d", "6e133e4d"]
    assert (talk.jobs[1].clean, len(talk.jobs[1].nonces)) == (True, 2**32)


def test_with_no_prefix_the_whole_nonce_is_the_miners_part():
    talk = ErgoConversation().hear(subscribed("", 8), AUTHORIZED, notify())
    nonce = f"{talk.jobs[0].nonces[0]:016x}"
    assert talk.submit(nonce=nonce).sent[-1]["params"][2:] == [nonce, "", nonce]


@pytest.mark.parametrize(
    "message",
    [notify(version="00000002"), notify(b=B), {**notify(), "jsonrpc": "2.0"}],
    ids=["hex version", "bare b", "version 2.0"],
)
def test_each_pools_spelling_of_a_job_gives_the_same_job(message):
    without_an_id = {name: value for name, value in message.items() if name != "id"}
    assert ErgoConversation.logged_in().hear(without_an_id).jobs == ErgoConversation.mining().jobs


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ({"result": None, "error": [21, "job not found"]}, "stale"),
        ({"result": None, "error": [23, "Low Difficulty share"]}, "rejected"),
        ({"result": None, "error": None}, "rejected"),
    ],
)
def test_only_true_accepts_a_share(answer, status):
    assert ErgoConversation.mining().submit().answer(**answer).statuses == [status]


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        ([{"id": 1, "result": None, "error": [20, "full"]}], "refused to subscribe us: full"),
        ([subscribed("0623", 4)], "Bitcoin's kind"),
        ([call("mining.set_extranonce", "0623", 4)], "'0623' and 4 more bytes do not make a nonce"),
        ([subscribed("ab" * 7, 1)], "prefix: 14 hex digits, where 0 to 10 belong"),
        ([subscribed(), {"id": 2, "result": False}], "refused the login of me"),
        ([notify(message="ab")], "message: 2 hex digits, where 64 belong"),
        ([notify(b="0")], "b: Input should be greater than 0"),
        ([notify(b="ff")], "b: not a whole number in decimal"),
        ([notify(b=2.7e67)], "b: not a whole number in decimal"),
        ([notify(b="9" * 5000)], "b: not a whole number in decimal"),
        ([notify(height=2**32)], "height"),
        ([notify(height=True)], "height"),
        ([bitcoin.notify()], "use -a sha256d"),
        ([kawpow.notify()], "use -a kawpow"),
    ],
)
def test_what_ends_a_connection_is_named(messages, complaint):
    with pytest.raises(SourceError, match=complaint):
        ErgoConversation().hear(*messages)


GREETING = [subscribed(), AUTHORIZED, difficulty(32), notify()]


@pytest.mark.slow
@given(st.permutations(GREETING))
def test_the_greeting_ends_with_the_same_work_in_any_order(messages):
    # The wait lets the login go out before the subscription is answered.
    talk = ErgoConversation().wait(2).hear(*messages)
    assert (talk.jobs[0].clean, talk.jobs[-1].target.value + 1) == (True, 32 * B)
    assert talk.submit().sent[-1]["params"][2] == NONCE[4:]


@pytest.mark.slow
@settings(max_examples=500)
@given(
    at=st.integers(0, len(GREETING)),
    message=damaged([*GREETING, call("mining.set_extranonce", "ef", 7)]),
)
def test_a_damaged_message_is_refused_or_leaves_jobs_that_can_be_mined(at, message):
    talk = ErgoConversation()
    with contextlib.suppress(SourceError):
        talk.hear(*GREETING[:at], message, *GREETING[at:])
    for job in talk.jobs:
        assert len(job.template.header(0).with_nonce(job.nonces[-1])) == 40
        assert 0 <= job.target.value < 2**256
        assert job.algorithm.height == job.height


@pytest.mark.slow
@given(b=st.integers(1, 2**250), whole=st.integers(0, 30), hundredths=st.integers(1, 99))
def test_no_digit_of_b_or_d_is_lost(b, whole, hundredths):
    line = json.dumps(difficulty("D")).replace('"D"', f"{whole}.{hundredths:02}").encode()
    (job,) = ErgoConversation.logged_in().hear(line, notify(b=str(b))).jobs
    assert job.target.value + 1 == max(b * (100 * whole + hundredths) // 100, 1)
