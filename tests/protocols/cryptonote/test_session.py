import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.algorithms import parse_algorithm
from poolclient.engine.scheduler import Scheduler
from poolclient.model.job import ShareStatus
from poolclient.net.errors import SourceError
from poolclient.protocols.common.session import Send
from poolclient.protocols.cryptonote.session import CryptoNoteSession
from tests.protocols.damage import damaged
from tests.protocols.stratum.conversation import Conversation

OK = {"status": "OK"}


def job_params(job_id="a", tip="11", nonce="00000000", root="22", **fields):
    blob = f"0100a0dbd6bf05{tip * 32}{nonce}{root * 32}01"
    return {"job_id": job_id, "blob": blob, "target": "51b81e05"} | fields


def job(*arguments, **fields):
    return {"jsonrpc": "2.0", "method": "job", "params": job_params(*arguments, **fields)}


def login_answer(*extensions, **fields):
    result = {"id": "m1", "job": job_params(**fields), "extensions": extensions, **OK}
    return {"id": 1, "error": None, "result": result}


def connect(algorithm="cn/0", **options):
    return Conversation(parse_algorithm(algorithm), CryptoNoteSession, **options)


def rejection(text):
    return {"code": -1, "message": text}


def test_the_login_lists_our_algorithm_first_and_a_dump_hides_the_password():
    talk = connect("cn/gpu", password="hunter2", rig_id="attic")
    (login,) = talk.events
    params = json.loads(login.data)["params"]
    assert (params["login"], params["pass"], params["rigid"]) == ("me", "hunter2", "attic")
    assert (params["algo"][0], len(set(params["algo"])), len(params["algo"])) == ("cn/gpu", 21, 21)
    assert "hunter2" not in str(login.shown)


def test_a_share_carries_the_nonce_in_blob_order_and_the_hash_unreversed():
    talk = connect().hear(login_answer()).submit(nonce=233, value=1).answer(result=OK)
    proof = {"id": "m1", "job_id": "a", "nonce": "e9000000", "result": "01" + "00" * 31}
    assert (talk.sent[-1]["method"], talk.sent[-1]["params"]) == ("submit", proof)
    assert talk.statuses == [ShareStatus.ACCEPTED]


@pytest.mark.parametrize(
    ("target", "limit"),
    [("51b81e05", 0x051EB851_00000000), ("b81e85eb51b81e05", 0x051EB851_EB851EB8)],
)
def test_a_hash_must_be_strictly_below_a_target_of_either_width(target, limit):
    (given,) = connect().hear(login_answer(target=target)).jobs
    assert given.difficulty == 50
    assert given.target.met_by(b"\xff" * 24 + (limit - 1).to_bytes(8, "little"))
    assert not given.target.met_by(bytes(24) + limit.to_bytes(8, "little"))


@pytest.mark.parametrize(
    ("options", "answer", "nonces"),
    [
        ({}, login_answer(), range(2**32)),
        ({}, login_answer(nonce="000000ab"), range(0xAB000000, 0xAC000000)),
        ({}, login_answer("nicehash"), range(2**24)),
        ({"nicehash": True}, login_answer(), range(2**24)),
    ],
)
def test_a_fixed_nonce_byte_is_kept(options, answer, nonces):
    assert connect(**options).hear(answer).jobs[0].nonces == nonces


def test_the_same_blob_with_another_fixed_byte_is_fresh_work():
    talk = connect().hear(login_answer(nonce="000000ab"), job("b", nonce="00000007"))
    scheduler = Scheduler()
    starts = [scheduler.lease(each, 2**32).work.nonces.start for each in talk.jobs]
    assert starts == [0xAB000000, 0x07000000]
    assert scheduler.lease(talk.jobs[1], 1) is None


def test_each_job_names_its_own_algorithm_and_a_switch_makes_a_clean_job():
    talk = connect().hear(login_answer("algo"), job("b", algo="cryptonight/r", height=7)).submit()
    assert talk.sent[-1]["params"]["algo"] == "cn/r"
    talk.hear(job("c", height=7))
    assert [(each.algorithm.name, each.algorithm.height, each.clean) for each in talk.jobs] == [
        ("cn/0", None, True),
        ("cn/r", 7, True),
        ("cn/0", None, True),
    ]


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"algo": "cn", "variant": 2}, "cn/2"),
        ({"algo": "cryptonight-heavy", "variant": "xhv"}, "cn-heavy/xhv"),
        ({"algo": "cn/half", "variant": 2}, "cn/half"),
        ({"variant": 1}, "cn/1"),
        ({"variant": -1}, "cn/gpu"),
    ],
)
def test_the_variant_may_come_in_a_field_of_its_own(fields, name):
    assert connect("cn/gpu").hear(login_answer(**fields)).jobs[0].algorithm.name == name


def test_the_last_four_jobs_on_a_block_stay_good_until_the_next_block():
    talk = connect().hear(login_answer(), *(job(name, root=name * 2) for name in "bcde"))
    assert [each.clean for each in talk.jobs] == [True, False, False, False, False]
    talk.submit(talk.jobs[0]).submit(talk.jobs[1]).answer(result=OK)
    talk.hear(job("f", tip="33")).submit(talk.jobs[4])
    assert talk.statuses == [ShareStatus.DISCARDED, ShareStatus.ACCEPTED, ShareStatus.DISCARDED]


def test_a_job_sent_twice_changes_nothing():
    assert len(connect().hear(login_answer(), job()).jobs) == 1


def test_a_login_may_be_answered_without_a_job_or_after_one():
    bare = {"id": 1, "result": {"id": 7, "extensions": None}}
    assert connect().hear(bare, job()).submit().sent[-1]["params"]["id"] == 7
    assert len(connect().hear(job(), bare).jobs) == 1
    with pytest.raises(SourceError, match="no job within 25 s"):
        connect().hear(bare).wait(25)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"blob": "00" * 42}, "blob: 42 bytes, where 43 to 407 belong"),
        ({"blob": "00" * 408}, "blob: 408 bytes"),
        ({"blob": "xy"}, "blob: not hex"),
        ({"target": "00000000"}, "target: zero"),
        ({"target": "00" * 8}, "target: zero"),
        ({"target": "ffffff"}, "target: 6 hex digits"),
        ({"algo": "cn/r"}, "height: missing, and cn/r needs it"),
        ({"algo": "cn/r", "height": -1}, "height: .*greater than or equal to 0"),
        ({"algo": "kawpow"}, "the algorithm 'kawpow'"),
        ({"algo": "scrypt"}, "the algorithm 'scrypt'"),
        ({"algo": "rx/0"}, "Monero left CryptoNight for RandomX in 2019"),
        ({"seed_hash": "ab" * 32}, "Monero left CryptoNight for RandomX in 2019"),
    ],
)
def test_a_job_that_cannot_be_mined_is_refused_by_name(fields, complaint):
    with pytest.raises(SourceError, match=complaint):
        connect().hear(login_answer(**fields))
    with pytest.raises(SourceError, match=complaint):
        connect().hear(login_answer(), job(**fields))


@pytest.mark.parametrize(
    ("text", "share_status"),
    [
        ("Block expired", ShareStatus.STALE),
        ("Invalid job id", ShareStatus.STALE),
        ("Low difficulty share", ShareStatus.REJECTED),
        ("Low difficulty share, you will be banned soon", ShareStatus.REJECTED),
        ("Duplicate share", ShareStatus.REJECTED),
    ],
)
def test_errors_are_told_apart_by_their_text(text, share_status):
    (outcome,) = (
        connect().hear(login_answer()).submit().answer(error=rejection(text)).wait(1).outcomes
    )
    assert (outcome.status, outcome.reason) == (share_status, text)


@pytest.mark.parametrize("text", ["Unauthenticated", "IP Address currently banned"])
def test_a_lost_login_rejects_the_share_and_ends_the_connection(text):
    talk = connect().hear(login_answer()).submit().answer(error=rejection(text))
    assert talk.statuses == [ShareStatus.REJECTED]
    with pytest.raises(SourceError, match=text):
        talk.wait(1)


def test_a_refused_login_gives_the_pools_reason():
    with pytest.raises(SourceError, match=r"login of me: invalid address used for login$"):
        connect().answer(error=rejection("invalid address used for login"))


@pytest.mark.parametrize(
    ("extensions", "options", "count"),
    [((), {}, 0), (["keepalive"], {}, 2), ((), {"keepalive": True}, 2)],
)
def test_keepalives_fill_each_quiet_minute_if_either_side_wants_them(extensions, options, count):
    talk = connect(**options).hear(login_answer(*extensions)).wait(59).submit().answer(result=OK)
    sent = [message for message in talk.wait(179).sent if message["method"] == "keepalived"]
    assert [message["params"] for message in sent] == [{"id": "m1"}] * count


VALID_MESSAGES = [
    login_answer("algo"),
    job("b", algo="cn/r", height=5),
    {"id": 4, "error": rejection("x")},
]


@settings(max_examples=400)
@given(st.booleans(), st.lists(damaged(VALID_MESSAGES) | st.binary(max_size=20), max_size=4))
def test_a_damaged_line_costs_at_most_the_connection(logged_in, messages):
    talk = connect().hear(login_answer()).submit() if logged_in else connect()
    with contextlib.suppress(SourceError):
        talk.hear(*messages).wait(1)
    assert all(len(each.template.header(0).data) == 76 for each in talk.jobs)
    assert len(talk.outcomes + talk.session.close()) == logged_in


def either(*choices):
    return st.sampled_from(choices)


JOBS = st.builds(
    job, either("a", "b"), either("11", "33"), either("00000001", "00000002"), either("22", "44")
)


@settings(max_examples=300)
@given(st.lists(JOBS | either("find", "submit"), max_size=30))
def test_shares_are_never_repeated_nor_sent_under_the_wrong_job(steps):
    talk, scheduler = connect().hear(login_answer(nonce="00000001")), Scheduler()
    pools_view, found, blobs = {"a": job_params(nonce="00000001")["blob"]}, [], []
    for step in steps:
        if step == "find":
            found.append(scheduler.lease(talk.jobs[-1], 5))
        elif step == "submit" and found:
            lease = found.pop(0)
            event = talk.submit(lease.job, 0, lease.work.nonces.start).events[-1]
            if isinstance(event, Send):
                params = json.loads(event.data)["params"]
                blob, nonce = pools_view[params["job_id"]], params["nonce"]
                blobs.append(blob[:78] + nonce[:6] + blob[84:])
                assert blobs[-1] == lease.work.header.with_nonce(lease.work.nonces.start).hex()
        elif isinstance(step, dict):
            talk.hear(step)
            pools_view[step["params"]["job_id"]] = step["params"]["blob"]
    assert len(blobs) == len(set(blobs))


def test_the_login_gives_a_rate_for_our_algorithm_so_that_moneroocean_offers_it():
    assert connect("cn/gpu").sent[0]["params"]["algo-perf"] == {"cn/gpu": 1}


@pytest.mark.parametrize("extensions", [(), ["keepalive"]])
def test_a_pool_that_answers_keepalives_is_not_left_for_sending_no_job(extensions):
    talk = connect().hear(login_answer(*extensions))
    for _ in range(1000):
        sent = len(talk.sent)
        if len(talk.wait(1).sent) > sent:
            talk.answer(result={"status": "KEEPALIVED"})
    with pytest.raises(SourceError, match="silent"):
        talk.wait(300)


CUCKAROO = {"algo": "cuckaroo", "job_id": 1, "pre_pow": "00", "difficulty": 4}


@pytest.mark.parametrize(
    "message",
    [
        {"id": 1, "method": "login", "error": None, "result": {"id": "m1", "job": CUCKAROO}},
        {"method": "getjobtemplate", "result": CUCKAROO},
        {"method": "job", "params": CUCKAROO},
    ],
)
def test_a_job_for_an_algorithm_that_we_lack_is_named_however_it_comes(message):
    with pytest.raises(SourceError, match="asks for the algorithm 'cuckaroo'"):
        connect().hear(message)


def test_an_answer_that_repeats_its_requests_method_is_still_an_answer():
    talk = connect().hear(login_answer() | {"method": "login"}).submit()
    assert talk.answer(method="submit", result=OK).statuses == [ShareStatus.ACCEPTED]


def test_a_jobs_variant_does_not_override_its_full_name():
    (given,) = connect().hear(login_answer(algo="cryptonight_gpu", variant=0)).jobs
    assert given.algorithm.name == "cn/gpu"
