"""Tests the request for a new nonce prefix, which is made when a job's nonces run out."""

import pytest

from poolclient.net.errors import ReconnectError
from tests.protocols.autolykos.conversation import ErgoConversation, notify, subscribed
from tests.protocols.stratum.conversation import AUTHORIZED

NEW_NONCE = "aabbccdd00000001"
LOW = {"result": None, "error": [23, "Low Difficulty share"]}


def renew(talk, prefix="aabbccdd"):
    return talk.run_out().answer(result=[None, prefix, 4], error=None)


def subscriptions(talk):
    return sum(sent["method"] == "mining.subscribe" for sent in talk.sent)


def mining_again(talk):
    return talk.reconnect().hear(subscribed(), AUTHORIZED, notify())


def test_a_new_prefix_restarts_the_job_and_voids_the_shares_of_the_old_one():
    talk = renew(ErgoConversation.mining()).hear(notify())
    old, new = talk.jobs
    assert (new.template, new.clean) == (old.template, True)
    assert new.nonces == range(0xAABBCCDD << 32, 0xAABBCCDE << 32)
    assert talk.submit(old).statuses == ["discarded"]
    assert talk.submit(new, NEW_NONCE).sent[-1]["params"][2:] == ["00000001", "", NEW_NONCE]


def test_no_share_is_sent_while_the_pool_may_have_changed_the_prefix():
    talk = ErgoConversation.mining().run_out()
    assert talk.session.is_resuming
    assert talk.submit().sent[-1]["method"] == "mining.subscribe"


def test_requests_are_a_second_apart_and_only_the_first_is_logged():
    talk = renew(ErgoConversation.mining()).run_out()
    assert subscriptions(talk) == 2
    talk.wait(1).answer(result=[None, "aabbccde", 4]).wait(10)
    assert (subscriptions(talk), len(talk.jobs), len(talk.notices)) == (3, 3, 1)


@pytest.mark.parametrize(
    "answer", [{"result": None, "error": [20, "no"]}, {"result": [None, "0623", 6]}]
)
def test_a_pool_that_gives_no_new_prefix_is_not_asked_again_and_the_log_says_why(answer):
    talk = ErgoConversation.mining().run_out().answer(**answer)
    assert (talk.session.is_resuming, talk.jobs[-1].clean) == (False, False)
    assert talk.submit().sent[-1]["method"] == "mining.submit"
    mining_again(talk.wait(10)).run_out()
    assert subscriptions(talk) == 1
    assert "no nonces left; devices idle" in talk.notices[-1].text
    assert "it gives no new nonce prefix" in talk.notices[-1].text


def test_shares_go_on_after_five_seconds_of_silence_and_a_late_prefix_is_still_taken():
    talk = ErgoConversation.mining().run_out()
    request = talk.sent[-1]["id"]
    talk.wait(5).submit().run_out()
    assert talk.sent[-1]["method"] == "mining.submit"
    assert "does not answer" in talk.notices[-1].text
    assert talk.hear(subscribed("aabbccdd", 4, request)).jobs[-1].nonces[1] == int(NEW_NONCE, 16)


def test_a_pool_that_hangs_up_on_the_request_twice_is_not_asked_again():
    talk = ErgoConversation.mining()
    for _ in range(2):
        assert subscriptions(talk.run_out()) == 2
        mining_again(talk)
    assert subscriptions(talk.run_out()) == 1
    assert "it hangs up" in talk.notices[-1].text


def test_a_pool_that_rejects_the_new_prefixs_shares_is_reconnected_and_not_asked_again():
    talk = renew(ErgoConversation.mining())
    for _ in range(3):
        talk.submit(nonce=NEW_NONCE).answer(**LOW)
    with pytest.raises(ReconnectError, match="rejects the shares of a new nonce prefix"):
        talk.wait(1)
    assert subscriptions(mining_again(talk).wait(1).run_out()) == 1


def test_rejections_after_an_accepted_share_are_not_blamed_on_the_prefix():
    talk = renew(ErgoConversation.mining()).submit(nonce=NEW_NONCE).answer(result=True)
    for _ in range(3):
        talk.submit(nonce=NEW_NONCE).answer(**LOW)
    assert subscriptions(talk.wait(1).run_out()) == 3
