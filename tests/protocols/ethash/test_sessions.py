"""Each dialect's session, against the lines that real pools and miners exchange."""

import contextlib
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.net.errors import MisconfiguredError, ReconnectError, SharesError, SourceError
from poolclient.protocols.common.session import AGENT, Send
from tests.protocols.damage import damaged
from tests.protocols.ethash.conversation import (
    HASH,
    HEADER,
    HEIGHT,
    LOGGED_IN,
    MIX,
    NEXT,
    NONCE,
    ODD_SEED,
    OPENINGS,
    PLAIN_SUBSCRIBED,
    SEED,
    SESSIONS,
    TARGET,
    THIRD,
    ZERO_SEED,
    Talk,
    new_job,
    notify,
    plain_notify,
    subscribed,
    work,
)
from tests.protocols.stratum.conversation import AUTHORIZED, call, difficulty

PROXY, NICEHASH, PLAIN = SESSIONS
PROOF = [f"0x{NONCE}", f"0x{HEADER}", f"0x{MIX}"]
WORKER = {"worker": "attic"}
LINES_SENT = {
    PROXY: [
        {"method": "eth_submitLogin", "params": ["0xWALLET", "x"], **WORKER},
        {"method": "eth_getWork", "params": []},
        {"method": "eth_submitWork", "params": PROOF, **WORKER},
    ],
    NICEHASH: [
        {"method": "mining.subscribe", "params": [AGENT, "EthereumStratum/1.0.0"]},
        {"method": "mining.authorize", "params": ["0xWALLET.attic", "x"]},
        {"method": "mining.submit", "params": ["0xWALLET.attic", "7c", "000015b0c4dc"]},
    ],
    PLAIN: [
        {"method": "mining.subscribe", "params": []},
        {"method": "mining.authorize", "params": ["0xWALLET.attic", "x"]},
        {"method": "mining.submit", "params": ["0xWALLET", "7c", *PROOF], **WORKER},
    ],
}
every_dialect = pytest.mark.parametrize("dialect", SESSIONS)


@every_dialect
def test_a_real_share_is_sent_as_ethminer_sends_it(dialect):
    talk = Talk.mining(dialect).submit().answer(result=True)
    assert [{k: v for k, v in each.items() if k != "id"} for each in talk.sent] == LINES_SENT[
        dialect
    ]
    assert talk.statuses == ["accepted"]
    (job,) = talk.jobs
    assert job.template.header(0).with_nonce(int(NONCE, 16)).hex() == HEADER + NONCE
    assert (job.algorithm.epoch.number, job.clean) == (412, True)
    assert job.target.met_by(bytes.fromhex(HASH))
    assert not job.target.met_by(bytes.fromhex(HASH)[::-1])


@every_dialect
@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ({"result": False}, "rejected"),
        ({"result": None}, "rejected"),
        ({"result": "true"}, "rejected"),
        ({"result": True, "error": {"code": 22, "message": "Duplicate share"}}, "rejected"),
        ({"result": None, "error": [21, "Job not found", None]}, "stale"),
    ],
)
def test_only_a_plain_true_accepts_a_share(dialect, answer, status):
    assert Talk.mining(dialect).submit().answer(**answer).statuses == [status]


@every_dialect
def test_a_bare_false_after_newer_work_is_stale(dialect):
    talk = Talk.mining(dialect).submit().hear(new_job(dialect)).answer(result=False)
    assert talk.statuses == ["stale"]


@every_dialect
def test_a_repeated_job_is_not_passed_on_again(dialect):
    assert len(Talk.mining(dialect).hear(OPENINGS[dialect][-1]).jobs) == 1


@every_dialect
def test_the_handshake_takes_answers_under_any_id(dialect):
    opening = [each if "method" in each else each | {"id": 999} for each in OPENINGS[dialect]]
    assert len(Talk(dialect).hear(*opening).jobs) == 1


@every_dialect
def test_a_protocol_dump_leaves_out_the_password(dialect):
    sends = [e for e in Talk.mining(dialect, password="hunter2").events if isinstance(e, Send)]
    assert any(b"hunter2" in send.data for send in sends)
    assert not any("hunter2" in send.shown for send in sends)


@every_dialect
def test_a_redirect_is_followed(dialect):
    with pytest.raises(ReconnectError) as request:
        Talk.mining(dialect).hear(call("client.reconnect", "pool", 2))
    assert str(request.value.address) == "pool:2"


@every_dialect
def test_a_pool_that_ignores_shares_or_falls_silent_is_left(dialect):
    with pytest.raises(SharesError):
        Talk.mining(dialect).submit().wait(40)
    talk = Talk.mining(dialect, silence=30).wait(25)
    assert talk.sent[-1]["method"] == ("eth_getWork" if dialect == PROXY else "mining.ping")
    with pytest.raises(SourceError, match="silent for 30 s"):
        talk.wait(5)


@every_dialect
def test_a_guessed_dialect_is_given_up_sooner_than_a_named_one(dialect):
    with pytest.raises(SourceError, match="within 6 s"):
        Talk(dialect).wait(6)
    with pytest.raises(SourceError, match="within 25 s"):
        Talk(dialect, dialect=dialect).wait(25)


@every_dialect
def test_the_hashrate_is_reported_each_minute_and_a_refusal_is_no_rejection(dialect):
    talk = Talk.mining(dialect)
    talk.hashrate = 62_500_000.4
    talk.wait(10).submit().hear({"id": 9, "result": False, "error": [20, "unknown method"]})
    talk.answer(result=True).wait(60)
    first, second = (report["params"] for report in talk.sent_as("eth_submitHashrate"))
    assert (int(first[0], 16), len(first[1]), second) == (62_500_000, 66, first)
    assert talk.statuses == ["accepted"]


@pytest.mark.parametrize(("hashrate", "is_wanted"), [(0, True), (1000, False)])
def test_no_report_is_sent_for_no_hashrate_or_if_none_is_wanted(hashrate, is_wanted):
    talk = Talk.mining(PROXY, report_hashrate=is_wanted)
    talk.hashrate = hashrate
    assert talk.wait(80).sent_as("eth_submitHashrate") == []


def test_a_pool_that_twice_running_hangs_up_on_a_report_gets_no_more():
    talk, reports = Talk.mining(PROXY), []
    talk.hashrate = 1000
    for seconds in (10, 20, 10, 10, 80):
        reports.append(len(talk.wait(seconds).sent_as("eth_submitHashrate")))
        warnings = [notice.text for notice in talk.notices]
        talk.reconnect().hear(*OPENINGS[PROXY])
    assert reports == [1, 1, 1, 1, 0]
    assert warnings == ["it hangs up on eth_submitHashrate, so that is no longer sent"]


@pytest.mark.parametrize(
    ("user", "rig_id", "wallet", "worker"),
    [
        ("0xW", "", "0xW", None),
        ("0xW", "shelf", "0xW", "shelf"),
        ("0xW.a.b", "shelf", "0xW", "a.b"),
        ("me@example.com", "", "me@example.com", None),
    ],
)
def test_eth_proxy_names_the_worker_apart_from_the_wallet(user, rig_id, wallet, worker):
    (login,) = Talk(PROXY, user=user, rig_id=rig_id).sent
    assert (login["params"][0], login.get("worker")) == (wallet, worker)


def test_eth_proxy_takes_work_under_the_id_of_a_waiting_share():
    talk = Talk.mining(PROXY).submit()
    talk.hear(work(NEXT, id=talk.sent[-1]["id"])).answer(result=True)
    assert (len(talk.jobs), talk.statuses) == (2, ["accepted"])


def test_eth_proxy_sends_shares_for_the_work_before_the_latest_but_none_older():
    talk = Talk.mining(PROXY).hear(work(NEXT), work(THIRD))
    talk.submit(talk.jobs[0]).submit(talk.jobs[1]).answer(result=True)
    assert talk.statuses == ["discarded", "accepted"]
    assert len({job.nonces for job in talk.jobs}) == 1


def test_eth_proxy_work_is_clean_unless_its_height_is_unchanged():
    heights = {HEADER: HEIGHT, NEXT: HEIGHT, THIRD: HEIGHT + 1}
    talk = Talk(PROXY).hear(LOGGED_IN, *(work(h, height=at) for h, at in heights.items()))
    assert [job.clean for job in talk.jobs] == [True, False, True]
    assert [job.height for job in talk.jobs] == list(heights.values())


def test_eth_proxy_reads_a_target_without_its_leading_zeros():
    talk = Talk(PROXY).hear(LOGGED_IN, work(target=TARGET.lstrip("0")))
    assert (talk.jobs[0].target.value, talk.jobs[0].difficulty) == (0xFFFF << 208, 1)


@pytest.mark.parametrize(
    "answer", [{"error": {"code": 0, "message": "Work not ready"}}, {"result": []}]
)
def test_eth_proxy_asks_again_while_the_pool_has_no_work(answer):
    talk = Talk(PROXY).hear(LOGGED_IN).answer(**answer).wait(9).answer(**answer).hear(work())
    assert (len(talk.sent_as("eth_getWork")), len(talk.notices), len(talk.jobs)) == (4, 1, 1)


@pytest.mark.parametrize(
    ("prefix", "nonces", "rest"),
    [
        ("ff2", range(0xFF2 << 52, 0xFF3 << 52), "b000015b0c4dc"),
        ("FF2B00", range(0xFF2B00 << 40, 0xFF2B01 << 40), "0015b0c4dc"),
        ("", range(0xFF << 56, 2**64), NONCE),
    ],
)
def test_a_prefix_is_counted_in_digits(prefix, nonces, rest):
    talk = Talk(NICEHASH).hear(subscribed(prefix), AUTHORIZED, notify()).submit()
    assert (talk.jobs[0].nonces, talk.sent[-1]["params"][2]) == (nonces, rest)


def test_a_new_prefix_and_difficulty_apply_from_the_next_job():
    talk = Talk.mining(NICEHASH).hear(call("mining.set_extranonce", "a1b2c"), difficulty(0.02))
    assert talk.submit().sent[-1]["params"][2] == "000015b0c4dc"
    first, second = talk.hear(notify("7d", NEXT, clean=False)).jobs
    assert first.target.value == (0xFFFF << 208) * 2 // 5
    assert (second.target.value, second.difficulty) == ((0xFFFF << 208) * 50, Fraction(1, 50))
    assert (second.nonces.start, second.clean) == (0xA1B2C << 44, True)


def test_a_first_difficulty_just_after_the_first_job_applies_to_it():
    talk = Talk(NICEHASH).hear(subscribed(), AUTHORIZED, notify(), difficulty(4), difficulty(8))
    assert [job.difficulty for job in talk.jobs] == [1, 4]


def test_a_raise_that_the_pool_enforces_at_once_is_learned_from_a_rejection():
    talk = Talk.mining(NICEHASH).hear(difficulty(100)).submit()
    talk.answer(error=[23, "Low difficulty share"]).hear(difficulty(200), difficulty(50))
    assert [job.difficulty for job in talk.jobs] == [2.5, 100, 200]
    assert talk.submit(talk.jobs[0]).statuses == ["rejected", "discarded"]


def test_the_difficulty_settings_of_stratum_apply():
    talk = Talk.mining(NICEHASH, immediate_difficulty=True, difficulty_multiplier=2)
    assert talk.hear(difficulty(1)).jobs[-1].target.value == 0xFFFF << 207


@pytest.mark.parametrize("value", [0, -1, "x", None])
def test_an_unusable_difficulty_is_ignored(value):
    talk = Talk.mining(NICEHASH).hear(difficulty(value), notify("7d", NEXT))
    assert (talk.jobs[-1].difficulty, len(talk.notices)) == (2.5, 1)


def test_calls_before_the_subscription_and_the_login_give_one_job_after_them():
    talk = Talk(NICEHASH).hear(
        difficulty(3), notify(), subscribed(), notify("7d", NEXT, clean=False)
    )
    assert talk.jobs == []
    (job,) = talk.hear(AUTHORIZED).jobs
    assert (job.id, job.difficulty, job.nonces.start, job.clean) == ("7d", 3, 0xFF2B << 48, True)


def test_extranonce_changes_are_subscribed_to_only_on_request():
    method = "mining.extranonce.subscribe"
    assert Talk.mining(NICEHASH).sent_as(method) == []
    talk = Talk.mining(NICEHASH, extranonce_subscribe=True).answer(error=[20, "unknown method"])
    assert (len(talk.sent_as(method)), len(talk.jobs)) == (1, 1)


def test_a_pool_need_not_name_the_dialect_if_the_operator_has():
    opening = {"id": 1, "result": [None, "ff2b", 6]}, AUTHORIZED, notify()
    with pytest.raises(SourceError, match="does not name the dialect"):
        Talk(NICEHASH).hear(*opening)
    assert len(Talk(NICEHASH, dialect=NICEHASH).hear(*opening).jobs) == 1


@pytest.mark.parametrize(("dialect", "job"), [(NICEHASH, notify), (PLAIN, plain_notify)])
def test_the_last_32_jobs_take_shares_until_a_clean_job_or_a_new_epoch(dialect, job):
    talk = Talk.mining(dialect).hear(*(job(number, NEXT, clean=False) for number in range(32)))
    talk.submit(talk.jobs[0]).submit(talk.jobs[1])
    assert (talk.statuses, talk.sent[-1]["params"][1]) == (["discarded"], 0)
    talk.hear(job("new epoch", THIRD, ZERO_SEED, clean=False)).submit(talk.jobs[-2])
    assert (talk.statuses, talk.jobs[-1].clean) == (["discarded"] * 2, True)


@every_dialect
def test_a_seed_of_no_epoch_and_an_odd_seed_under_etchash_are_refused_by_name(dialect):
    with pytest.raises(SourceError, match=f"seed {THIRD} belongs to no epoch"):
        Talk.mining(dialect).hear(new_job(dialect, seed=THIRD))
    with pytest.raises(MisconfiguredError, match="use -a ethash"):
        Talk.mining(dialect).hear(new_job(dialect, seed=ODD_SEED))


@pytest.mark.parametrize(
    ("algorithm", "seed", "height", "error", "words"),
    [
        ("ethash", SEED, HEIGHT + 30_000, MisconfiguredError, "use -a etchash"),
        ("etchash", ODD_SEED, 30_000, MisconfiguredError, "use -a ethash"),
        ("etchash", SEED, 10**9, SourceError, "absurd height.* 1000000000"),
        ("progpowz", ZERO_SEED, 2**63, SourceError, "absurd height"),
        ("progpowz", ZERO_SEED, None, MisconfiguredError, "no height"),
        ("progpowz", SEED, 50, MisconfiguredError, "seed is not that of progpowz"),
    ],
)
def test_a_height_shows_a_wrong_algorithm_or_is_absurd(algorithm, seed, height, error, words):
    with pytest.raises(error, match=words):
        Talk(PROXY, algorithm=algorithm).hear(LOGGED_IN, work(seed=seed, height=height))


def test_the_seed_decides_the_epoch_when_the_height_is_the_parents():
    (job,) = Talk(PROXY).hear(LOGGED_IN, work(height=HEIGHT - 1)).jobs
    assert job.algorithm.epoch.number == 412


def test_zanos_height_has_leading_zeros_and_chooses_the_period():
    line = work(seed=ZERO_SEED)
    line["result"].append("0x0000000000000032")
    (job,) = Talk(PROXY, algorithm="progpowz").hear(LOGGED_IN, {"result": line["result"]}).jobs
    assert (job.height, job.algorithm.height) == (50, 50)


def test_a_kawpow_pool_is_named():
    job = call("mining.notify", "9d", HEADER, SEED, TARGET, True, 4415577, "1b05adf2")
    with pytest.raises(MisconfiguredError, match="use -a kawpow"):
        Talk(PLAIN).hear(PLAIN_SUBSCRIBED, AUTHORIZED, job)


@pytest.mark.parametrize(
    ("dialect", "line", "words"),
    [
        (PROXY, work(header=HEADER[2:]), "header: 62 hex digits, where 64 belong"),
        (PROXY, work(header=f"{HEADER[:-2]} 1"), "header: not hex text"),
        (PROXY, work(target="00"), "target: zero"),
        (PROXY, work(target="1" + TARGET), "target: 65 hex digits"),
        (PROXY, work(height=2**64), "height: 17 hex digits"),
        (NICEHASH, call("mining.notify", "7c", SEED), "header: Field required"),
        (NICEHASH, call("mining.set_extranonce", "f" * 16), "extranonce: 16 hex digits"),
        (PLAIN, notify(), "target: not hex text"),
    ],
)
def test_a_malformed_field_is_named(dialect, line, words):
    with pytest.raises(SourceError, match=words):
        Talk.mining(dialect).hear(line)


@pytest.mark.slow
@every_dialect
@settings(max_examples=200)
@given(data=st.data())
def test_any_messages_in_any_order_give_sound_jobs_and_one_outcome_for_each_share(dialect, data):
    valid = [
        *(line for opening in OPENINGS.values() for line in opening),
        new_job(dialect),
        work(NEXT, height=HEIGHT),
        call("mining.set_extranonce", "ff"),
        call("client.show_message", "hello", id=3),
        {"id": 40, "result": False, "error": [23, "low difficulty"]},
    ]
    start = data.draw(st.integers(0, len(OPENINGS[dialect])))
    steps = data.draw(st.lists(st.sampled_from(valid) | damaged(valid) | st.none(), max_size=10))
    talk, shares = Talk(dialect).hear(*OPENINGS[dialect][:start]), 0
    with contextlib.suppress(SourceError):
        for step in steps:
            if step is not None:
                talk.hear(step).wait(1)
            elif talk.jobs:
                shares += 1
                talk.submit()
    talk.events += talk.session.close()
    assert len(talk.outcomes) == shares
    for job in talk.jobs:
        assert job.algorithm.is_settled
        assert 0 <= job.nonces.start < job.nonces.stop <= 2**64
        assert len(job.template.header(0).data) == 40
