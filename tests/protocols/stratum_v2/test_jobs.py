import contextlib
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.net.errors import SourceError
from poolclient.protocols.stratum_v2 import messages as m
from poolclient.protocols.stratum_v2.frames import Frame
from tests.known import double_sha256
from tests.protocols.stratum_v2.conversation import (
    CHANNEL,
    GROUP,
    SET_UP,
    TARGET,
    TIME,
    VERSION,
    Conversation,
    extended,
    job,
    refusal,
    success,
    tip,
)


def root_of(job, index=0):
    return job.template.header(index).data[36:68]


def test_a_future_job_waits_for_its_block_however_many_jobs_come_first():
    talk = Conversation.mining().hear(job(2), job(3), *(job(n, TIME) for n in range(10, 50)))
    assert [each.id for each in talk.jobs if each.clean] == ["1"]
    old = talk.jobs[-1]
    header = talk.hear(tip(2, time=TIME + 5)).jobs[-1].template.header(1).data
    root = double_sha256(bytes.fromhex("01 aa 00000001 02"))
    assert header == struct.pack("<I32s32s3I", VERSION, b"\2" * 32, root, TIME + 5, 0x1D00FFFF, 0)
    assert talk.jobs[-1].clean
    assert talk.submit(old).statuses == ["discarded"]
    assert talk.hear(tip(3)).jobs[-1].id == "2"


def test_an_earlier_job_of_the_block_takes_shares_unless_its_id_is_reused():
    talk = Conversation.mining().hear(job(2, TIME - 9))
    first, second = talk.jobs
    assert (second.clean, second.template.time) == (False, TIME)
    submitted = m.SubmitSharesExtended(CHANNEL, 1, 1, 5, TIME, VERSION, b"\0\0\1\0")
    assert talk.submit(first, index=256, nonce=5).sent[-1] == submitted
    assert talk.hear(job(1, TIME, end=b"\3")).submit(first).statuses == ["discarded"]


def test_a_target_governs_jobs_that_start_later_and_a_prefix_jobs_that_arrive_later():
    changes = m.SetTarget(CHANNEL, 5), m.SetExtranoncePrefix(CHANNEL, b"\xbb")
    talk = Conversation.mining().hear(job(2), *changes).submit(value=TARGET)
    assert talk.outcomes == []
    _, waiting, later = talk.hear(tip(2), job(3, TIME)).jobs
    assert (waiting.target.value, later.target.value) == (5, 5)
    assert root_of(waiting) == double_sha256(bytes.fromhex("01 aa 00000000 02"))
    assert root_of(later) == double_sha256(bytes.fromhex("01 bb 00000000 02"))


def test_messages_to_our_group_count_until_we_are_moved_to_another():
    talk = Conversation.mining().hear(m.SetTarget(GROUP, 5), job(2, to=GROUP), tip(2, to=GROUP))
    talk.hear(job(3, TIME, to=99), m.SetGroupChannel(99, (1, CHANNEL)))
    talk.hear(job(4, TIME, to=GROUP), job(5, TIME, to=99))
    talk.hear(m.SetGroupChannel(99, (1,)), job(6, TIME, to=99))
    assert [(each.id, each.target.value) for each in talk.jobs[1:]] == [("2", 5), ("5", 5)]


def test_a_block_with_an_unknown_job_voids_the_work_and_its_job_is_awaited_for_25_s():
    talk = Conversation.mining().wait(30).hear(tip(9)).submit().wait(24).hear(job(2, TIME))
    assert talk.statuses == ["discarded"]
    assert (talk.jobs[-1].clean, talk.jobs[-1].previous_hash) == (True, b"\x09" * 32)
    with pytest.raises(SourceError, match="no job within 25 s"):
        talk.hear(tip(8)).wait(25)


def test_a_coinbases_witness_is_left_out_of_its_id():
    start, end = (
        bytes.fromhex("02000000 0001 01"),
        bytes.fromhex("ee 0120" + "00" * 32 + "07000000"),
    )
    talk = Conversation.mining().hear(job(2, TIME, start=start, end=end))
    plain = bytes.fromhex("02000000 01 aa 00000000 ee 07000000")
    assert root_of(talk.jobs[-1]) == double_sha256(plain)


def test_an_extended_channel_rolls_the_version_only_if_asked_and_allowed():
    assert Conversation.mining().jobs[0].template.count == 2**32
    talk = Conversation.mining(version_rolling=True).hear(job(2, TIME, may_roll=False))
    assert [each.template.count for each in talk.jobs] == [2**48, 2**32]
    fixed = Conversation(version_rolling=True).shake_hands()
    fixed.hear(m.SetupConnectionSuccess(2, 1), extended(size=0), job(), tip())
    assert fixed.jobs[0].template.count == 1


def test_a_standard_channel_rolls_sixteen_bits_of_the_version():
    talk = Conversation.on_a_standard_channel().submit(index=0xFFFF, nonce=5)
    assert talk.jobs[0].template.count == 2**16
    assert talk.sent[-1] == m.SubmitSharesStandard(CHANNEL, 1, 1, 5, TIME, 0x3FFFE000)
    talk.hear(job(2, TIME, to=GROUP)).submit()
    assert root_of(talk.jobs[-1]) == double_sha256(b"\x01\xaa\x02")
    assert type(talk.sent[-1]) is m.SubmitSharesStandard


def test_a_used_up_job_has_its_time_rolled_but_never_ahead_of_the_clock():
    talk = Conversation.on_a_standard_channel().wait(2)
    for _ in range(3):
        talk.events += talk.session.refresh(talk.now)
    assert [each.template.time - TIME for each in talk.jobs] == [0, 1, 2]
    assert "idle for part of each second" in talk.notices[-1].text
    assert [each.template.time - TIME for each in talk.wait(5).jobs] == [0, 1, 2, 3]
    assert not any(each.clean for each in talk.jobs[1:])
    assert talk.submit(talk.jobs[1]).sent[-1].ntime == TIME + 1


def test_unknown_messages_are_ignored_but_a_flood_of_them_is_not():
    talk = Conversation.mining().hear(Frame(0, 0x70, b"?"), Frame(2, 0x20, b""), job(2, TIME))
    assert len(talk.jobs) == 2
    talk.session._bucket._left = 1
    with pytest.raises(SourceError, match="messages a second"):
        talk.hear(Frame(0, 0x70, b""), Frame(0, 0x70, b""))


SMALL = st.integers(0, 4)
RECIPIENTS = st.sampled_from([CHANNEL, CHANNEL, GROUP, 99])
MESSAGES = st.one_of(
    st.builds(job, SMALL, st.none() | st.just(TIME) | st.just(2**32 - 1), RECIPIENTS),
    st.builds(tip, SMALL, RECIPIENTS),
    st.builds(success, SMALL, SMALL),
    st.builds(refusal, SMALL),
    st.builds(m.SetTarget, RECIPIENTS, st.integers(1, 2**256 - 1)),
    st.builds(m.SetExtranoncePrefix, RECIPIENTS, st.binary(max_size=3)),
    st.sampled_from([SET_UP, extended(), m.SetGroupChannel(99, (CHANNEL,))]),
    st.builds(Frame, st.just(0), st.sampled_from(sorted(m.KINDS)), st.binary(min_size=70)),
)


@pytest.mark.slow
@settings(max_examples=120)
@given(
    start=st.sampled_from([Conversation.mining, Conversation.on_a_standard_channel]),
    steps=st.lists(MESSAGES | st.sampled_from(["share", "refresh", "wait"]) | st.just("share")),
)
def test_whatever_a_pool_sends_each_share_has_one_outcome_and_only_a_source_error_is_raised(
    start, steps
):
    talk, shares = start(), 0
    with contextlib.suppress(SourceError):
        for step in steps:
            if step == "share":
                talk.submit(talk.jobs[-1 - shares % len(talk.jobs)], nonce=shares)
                shares += 1
            elif step == "refresh":
                talk.events += talk.session.refresh(talk.now)
            elif step == "wait":
                talk.wait(15)
            else:
                talk.hear(step)
    talk.events += talk.session.close()
    assert sorted(outcome.share.nonce for outcome in talk.outcomes) == list(range(shares))
