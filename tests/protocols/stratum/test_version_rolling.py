from dataclasses import replace

import pytest

from poolclient.protocols.kawpow.session import KawpowSession
from tests.protocols.stratum.conversation import AUTHORIZED, Conversation, call, notify, subscribed


def granted(mask="1fffe000"):
    return {"id": 4, "result": {"version-rolling": True, "version-rolling.mask": mask}}


def rolling(*answer, job=None):
    talk = Conversation(version_rolling=True)
    return talk.hear(*answer, subscribed(), AUTHORIZED, job or notify())


def version_of(job, index):
    return job.template.header(index).data[3::-1].hex()


def test_it_is_asked_for_first_but_only_if_set_and_only_of_bitcoins_kind():
    options = {"version-rolling.mask": "1fffe000", "version-rolling.min-bit-count": 2}
    configure, subscribe = Conversation(version_rolling=True).sent
    assert configure == call("mining.configure", ["version-rolling"], options, id=4)
    assert Conversation().sent == [subscribe]
    assert Conversation(kind=KawpowSession, version_rolling=True).sent == [subscribe]


def test_the_granted_bits_are_rolled_before_the_extranonce_and_submitted():
    talk = rolling(granted("00c0a000")).submit(index=0x1D)
    assert version_of(talk.jobs[0], 0x1D) == "20c08000"
    assert talk.sent[-1]["params"] == ["me", "a", "00000001", "60000000", "00000000", "00c08000"]


def test_the_first_header_has_a_rolled_bit_and_no_version_is_lost():
    talk = rolling(granted("00006000")).submit(index=0)
    assert talk.sent[-1]["params"][2::3] == ["00000000", "00002000"]
    (job,) = talk.jobs
    versions = [version_of(job, index) for index in range(4)]
    assert versions == ["20002000", "20004000", "20006000", "20000000"]
    assert len({job.template.header(index) for index in range(12)}) == 12


def test_a_bit_that_was_not_asked_for_or_that_the_job_sets_is_left_alone():
    job = notify()
    job["params"][5] = "20002020"
    talk = rolling(granted("1fffffe0"), job=job).submit(index=0)
    assert version_of(talk.jobs[0], 0) == "20006020"
    assert talk.sent[-1]["params"][5] == "00006020"


@pytest.mark.parametrize(
    "answers",
    [
        [],
        [{"id": 4, "result": {"version-rolling": False}}],
        [{"id": 4, "error": [20, "unknown method", None]}],
        [granted("0x-1")],
        [call("mining.set_version_mask", "1fffe000")],
    ],
)
def test_without_a_grant_it_mines_as_usual(answers):
    talk = rolling(*answers).submit(index=1)
    assert talk.sent[-1]["params"] == ["me", "a", "00000001", "60000000", "00000000"]


def test_a_late_grant_and_a_new_mask_apply_at_once():
    talk = rolling().hear(granted(), call("mining.set_version_mask", "00004000"))
    plain, wide, narrow = talk.jobs
    assert [version_of(job, 0) for job in talk.jobs] == ["20000000", "20002000", "20004000"]
    assert replace(narrow, template=plain.template, clean=True) == plain
    assert not narrow.clean
    assert talk.submit(plain, index=1).sent[-1]["params"][2::3] == ["00000001", "00000000"]
    assert talk.submit(wide, index=1).sent[-1]["params"][5] == "00004000"
    assert talk.submit(wide, index=0).statuses == ["discarded"]


def test_a_pool_that_hangs_up_on_it_twice_is_not_asked_again():
    talk = Conversation(version_rolling=True).reconnect()
    assert talk.sent[0]["method"] == "mining.configure"
    assert [request["method"] for request in talk.reconnect().sent] == ["mining.subscribe"]
