import itertools
import struct
from fractions import Fraction

import pytest

from poolclient.algorithms import parse_algorithm
from tests.builders import SCRYPT
from tests.known import blocks_of, double_sha256, further
from tests.protocols.stratum.conversation import (
    AUTHORIZED,
    DIFFICULTY_ONE,
    Conversation,
    call,
    difficulty,
    notify,
    subscribed,
)

HEADLINE = b"The Times 03/Jan/2009 Chancellor on brink of second bailout for banks"
GENESIS_KEY = (
    "04678afdb0fe5548271967f1a67130b7105cd6a828e03909a67962e0ea1f61deb6"
    "49f6bc3f4cef38c4f35504e51ec112de5c384df7ba0b8d578a4c702b6bf11d5f"
)


def test_bitcoins_genesis_coinbase_cut_into_a_job_gives_the_genesis_header():
    start = "0100000001" + "00" * 32 + "ffffffff4d04ffff001d010445"
    end = "ffffffff0100f2052a010000004341" + GENESIS_KEY + "ac00000000"
    job = ("j", "00" * 32, start, HEADLINE[7:].hex() + end, [], "1", "1d00ffff", "495fab29", True)
    talk = Conversation().hear(subscribed(HEADLINE[:4].hex(), 3), AUTHORIZED)
    talk.hear(call("mining.notify", *job))
    index = int.from_bytes(HEADLINE[4:7], "big")
    header = talk.jobs[0].template.header(index).with_nonce(2083236893)
    assert header.hex() == blocks_of("sha256d")[0]["header"]
    talk.submit(index=index, nonce=2083236893)
    assert talk.sent[-1]["params"] == ["me", "j", HEADLINE[4:7].hex(), "495fab29", "7c2bac1d"]


def test_the_previous_hash_is_swapped_by_words_and_branches_are_not():
    job = notify()
    job["params"][1], job["params"][4] = bytes(range(32)).hex(), [bytes(range(32, 64)).hex()]
    header = Conversation.mining().hear(job).jobs[-1].template.header(0).data
    assert header[4:12] == bytes([3, 2, 1, 0, 7, 6, 5, 4])
    coinbase = bytes.fromhex("01 aabb 00000000 02")
    assert header[36:68] == double_sha256(double_sha256(coinbase) + bytes(range(32, 64)))


@pytest.mark.parametrize("case", further("bitcoin.json", "stratum"), ids=lambda case: case["name"])
def test_a_captured_session_gives_the_header_that_its_pool_accepted(case):
    talk = Conversation(parse_algorithm(case["algorithm"]))
    talk.hear({"id": 1, "result": case["subscribe_result"]}, AUTHORIZED)
    talk.hear(difficulty(case["difficulty"]), call("mining.notify", *case["notify_params"]))
    _, job_id, extranonce2, ntime, nonce, *rolled_version = case["submit_params"]
    header = bytearray(
        talk.jobs[0].template.header(int(extranonce2, 16)).with_nonce(int(nonce, 16))
    )
    header[68:72] = struct.pack("<I", int(ntime, 16))  # Some captured miners rolled ntime.
    start = 4 if rolled_version else 0
    assert header[start:] == bytes.fromhex(case["header"])[start:]
    assert talk.jobs[0].target.value == int(case["share_target"], 16)
    talk.submit(index=int(extranonce2, 16), nonce=int(nonce, 16))
    assert talk.sent[-1]["params"] == ["me", job_id, extranonce2, case["notify_params"][7], nonce]


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_any_order_of_the_handshake_ends_in_the_same_job(order):
    messages = [subscribed(), AUTHORIZED, difficulty(8), notify()]
    talk = Conversation().wait(2).hear(*(messages[at] for at in order))
    assert talk.jobs[-1].target.value == DIFFICULTY_ONE // 8
    assert talk.jobs[-1].template == Conversation.mining().jobs[0].template


@pytest.mark.parametrize("size", [0, 1, 2, 3, 4, 8, 16, 32])
@pytest.mark.parametrize("extranonce1", ["", "ab" * 28])
def test_extranonce2_has_exactly_the_size_asked_for(extranonce1, size):
    talk = Conversation().hear(subscribed(extranonce1, size), AUTHORIZED, notify())
    template = talk.jobs[0].template
    extranonce2 = talk.submit(index=template.count - 1).sent[-1]["params"][2]
    assert extranonce2 == "ff" * size
    root = double_sha256(bytes.fromhex(f"01{extranonce1}{extranonce2}02"))
    assert template.header(template.count - 1).data[36:68] == root


def test_with_no_extranonce2_the_time_rolls_forward_within_what_pools_allow():
    talk = Conversation().hear(subscribed(size=0), AUTHORIZED, notify()).submit(index=5)
    assert talk.sent[-1]["params"][2:4] == ["", "60000005"]
    assert talk.jobs[0].template.header(5).data[68:72] == bytes.fromhex("05000060")
    assert talk.jobs[0].template.count < 7000


def test_difficulty_is_one_until_told_and_scrypts_is_65536_times_easier():
    talk = Conversation(SCRYPT).hear(subscribed(), AUTHORIZED, notify())
    assert talk.jobs[0].target.value == 0xFFFF << 224


@pytest.mark.parametrize("text", ["0.02", "2e-2", '"0.02"'])
def test_a_decimal_difficulty_is_exact(text):
    line = f'{{"method":"mining.set_difficulty","params":[{text}]}}'.encode()
    assert (
        Conversation.mining().hear(line, notify("b")).jobs[-1].target.value == DIFFICULTY_ONE * 50
    )


@pytest.mark.parametrize("text", ["0", "-1", "NaN", "Infinity", "1e999999999", "null", "true", ""])
def test_a_senseless_difficulty_is_ignored_with_a_warning(text):
    line = f'{{"method":"mining.set_difficulty","params":[{text}]}}'.encode()
    talk = Conversation.mining().hear(difficulty(4), line, notify("b"))
    assert talk.jobs[-1].difficulty == 4
    assert talk.notices[0].warning


def test_the_last_difficulty_applies_from_the_next_job_and_older_jobs_keep_theirs():
    talk = Conversation.mining().hear(difficulty(4), difficulty(16))
    assert len(talk.jobs) == 1
    talk.hear(notify("b", clean=False, coinbase="03"))
    assert [job.difficulty for job in talk.jobs] == [1, 16]
    talk.submit(talk.jobs[0], value=DIFFICULTY_ONE)
    assert talk.sent[-1]["params"][1] == "a"


def test_a_first_difficulty_that_comes_long_after_the_job_waits_for_the_next():
    talk = Conversation().hear(subscribed(), AUTHORIZED, notify()).wait(10).hear(difficulty(0.5))
    assert [job.difficulty for job in talk.jobs] == [1]


def test_an_unasked_extranonce_applies_from_the_next_job_even_under_the_same_id():
    talk = Conversation.mining().hear(call("mining.set_extranonce", "cc", 2)).submit()
    assert talk.sent[-1]["params"][2] == "00000000"
    talk.hear(notify(clean=False)).submit()
    assert talk.sent[-1]["params"][2] == "0000"
    assert talk.jobs[1].template.header(0).data[36:68] == double_sha256(b"\x01\xcc\0\0\x02")
    assert talk.submit(talk.jobs[0]).statuses == ["discarded"]


def test_a_repeated_job_is_not_restarted_and_its_shares_stay_valid():
    talk = Conversation.mining().hear(notify()).submit()
    assert len(talk.jobs) == 1
    assert talk.sent[-1]["method"] == "mining.submit"


def test_a_job_repeated_at_a_higher_difficulty_takes_no_easier_share():
    talk = Conversation.mining().hear(difficulty(2), notify(clean=False))
    assert talk.submit(talk.jobs[0], value=DIFFICULTY_ONE).statuses == ["discarded"]


@pytest.mark.parametrize("job", [notify("b"), notify("b", clean=False, tip="11")])
def test_a_clean_job_or_a_new_previous_hash_discards_earlier_shares(job):
    talk = Conversation.mining().hear(job)
    assert talk.jobs[1].clean
    assert talk.submit(talk.jobs[0]).statuses == ["discarded"]


@pytest.mark.parametrize("job_id", ["", "0x 1\n", "9" * 39, 7])
def test_a_job_id_goes_back_untouched(job_id):
    assert Conversation.mining().hear(notify(job_id)).submit().sent[-1]["params"][1] == job_id


@pytest.mark.parametrize("ending", [[True, "extra"], ["extra", True]])
def test_extra_items_in_a_job_are_tolerated(ending):
    job = notify("b")
    job["params"][8:] = ending
    assert Conversation.mining().hear(job).jobs[1].clean


def test_a_multiplier_scales_the_target_and_leaves_the_pools_own_figure_shown():
    (job,) = Conversation.mining(difficulty_multiplier=Fraction("0.25")).jobs
    assert (job.target.value, job.difficulty, job.target.difficulty) == (4 * DIFFICULTY_ONE, 1, 1)


def test_in_immediate_mode_a_new_difficulty_applies_to_jobs_already_given():
    talk = Conversation.mining(immediate_difficulty=True).hear(notify("b", clean=False))
    first, _, again = talk.wait(10).hear(difficulty(4)).jobs
    assert (again.id, again.difficulty, again.clean) == ("b", 4, False)
    talk.submit(first, value=DIFFICULTY_ONE // 2).submit(first, value=DIFFICULTY_ONE // 4)
    assert (talk.statuses, talk.session.awaited) == (["discarded"], 1)
