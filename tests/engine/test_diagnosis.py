"""The cure for rejections fits the pool's reason, and the shares that it accepted before."""

from dataclasses import replace

import pytest

from poolclient.engine.diagnosis import Diagnosis
from poolclient.model.job import Outcome, Share, ShareStatus
from tests.builders import SCRYPT, SHA256D, make_job
from tests.programs import until
from tests.settings.lines import pools_of

ACCOUNT = "check the wallet or user, the worker's name and your account at the pool"
GUESS = "does this pool mine scrypt? If not, name its algorithm with -a; if so, it may need a diff"


@pytest.fixture
def diagnosis():
    return Diagnosis(*pools_of("-a scrypt -o a:1 -u me"))


def answer(diagnosis, count, reason=None, algorithm=SCRYPT):
    """Reject some shares with the reason, or accept them if there is none."""
    share = Share(replace(make_job(), algorithm=algorithm), 0, 0, bytes(32), 0)
    status = ShareStatus.ACCEPTED if reason is None else ShareStatus.REJECTED
    for _ in range(count):
        diagnosis.observe(Outcome(share, status, reason or ""))


@pytest.mark.parametrize("accepted", [0, 8])
@pytest.mark.parametrize(
    "reason",
    [
        *("Invalid wallet address", "Unauthorized worker", "Unauthenticated", "IP banned"),
        *("account suspended", "not authorised", "invalid_user", "You are not logged in"),
    ],
)
async def test_a_reason_about_the_account_always_gets_its_cure(diagnosis, reason, accepted):
    answer(diagnosis, accepted)
    for _ in range(40):
        answer(diagnosis, 5, reason)
        assert diagnosis.advice == ACCOUNT


@pytest.mark.parametrize(
    "reason",
    ["Low difficulty share", "low diff from worker a", "high-hash", "bad nonce, worker a", ""],
)
async def test_any_other_reason_puts_the_algorithm_in_doubt(diagnosis, reason):
    answer(diagnosis, 3, reason)
    assert diagnosis.advice.startswith(GUESS)


async def test_an_algorithm_that_the_pool_has_accepted_is_not_doubted_without_cause(diagnosis):
    answer(diagnosis, 8)
    answer(diagnosis, 500, "rejected")
    assert diagnosis.advice is None
    answer(diagnosis, 1, "Low difficulty share")
    assert diagnosis.advice.startswith("it accepted our shares earlier")
    assert GUESS in diagnosis.advice


async def test_a_lucky_share_or_one_of_another_algorithm_proves_nothing(diagnosis):
    answer(diagnosis, 1, algorithm=SHA256D)
    answer(diagnosis, 200, "rejected")
    answer(diagnosis, 1)
    assert diagnosis.advice.startswith(GUESS)


async def test_each_cure_is_logged_once(diagnosis, caplog):
    answer(diagnosis, 9, "Invalid wallet address")
    await until(lambda: caplog.messages)
    answer(diagnosis, 9, "Above target")
    await until(lambda: caplog.messages[1:])
    first, second = caplog.messages
    assert (ACCOUNT in first, GUESS in second) == (True, True)
