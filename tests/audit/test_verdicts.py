"""What an audit concludes from hang-ups, silence, bans, crashes and jobs that end."""

import asyncio
from dataclasses import replace
from decimal import Decimal
from functools import partial

import pytest

from poolclient.audit.checks import CHECKS
from poolclient.net.listener import Listener
from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.stratum.testpool import account, jobs
from poolclient.protocols.stratum.testpool.pool import StratumPool
from poolclient.protocols.stratum_v2.testpool import pool as v2
from tests.audit.pools import PASSWORD, SETUPS, checks_that, without_rejection

pytestmark = pytest.mark.usefixtures("clock")

STRATUM = SETUPS["stratum"]
NOT_IN_STRATUM = {
    "rolled-version",
    "foreign-nonce",
    "wrong-header",
    "false-hash",
    "forbidden-version",
    "version-length",
    "channel-type",
}
BEFORE_BAD_SHARES = {"login", "coinbase", "different-work", "good-shares"}
BAD_SHARES = set(CHECKS) - NOT_IN_STRATUM - BEFORE_BAD_SHARES - {"still-running"}


async def audit(pool_type, **options):
    setup = replace(STRATUM, pool_type=pool_type)
    return await setup.audit(setup.make(**options))


class Ignoring(StratumPool):
    """Sends no answer to a bad share, after calling `punish`."""

    def punish(self, miner):
        pass

    def _record_rejection(self, miner, method, rejection):
        self.punish(miner)
        miner.send = lambda answer: vars(miner).pop("send")


async def test_a_hang_up_is_a_refusal_and_the_audit_connects_again():
    class HangingUp(Ignoring):
        def punish(self, miner):
            miner.writer.close()

    report = await audit(HangingUp)
    assert checks_that(report, True) == set(CHECKS) - NOT_IN_STRATUM
    assert all("it hung up on" in report.findings[check].summary for check in BAD_SHARES)


@pytest.mark.slow
async def test_silence_is_neither_a_pass_nor_a_failure():
    report = await audit(Ignoring)
    assert checks_that(report, None) == BAD_SHARES | NOT_IN_STRATUM
    assert "no answer came" in report.findings["unknown-job"].summary
    assert "77777777" in report.findings["unknown-job"].evidence[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["v2", "v2-batches"])
async def test_a_share_that_a_batch_spans_but_does_not_count_is_not_accepted(monkeypatch, name):
    send = v2._send
    is_refusal = lambda message: isinstance(message, v2.m.SubmitSharesError)  # noqa: E731
    monkeypatch.setattr(v2, "_send", lambda to, message: is_refusal(message) or send(to, message))
    report = await SETUPS[name].audit(SETUPS[name].make(job_interval=100), seconds=500)
    assert checks_that(report, False) == set()
    hung_up, others = {"message-format", "before-subscribe"}, {"rolled-version", "still-running"}
    assert checks_that(report, True) == BEFORE_BAD_SHARES | hung_up | others


async def test_nothing_is_proved_once_the_pool_refuses_every_share():
    class Banning(StratumPool):
        async def _result(self, number, account, method, params):
            if method == "mining.submit" and self.tally.refused.total() >= 3:
                raise RejectionError(Code.UNAUTHORIZED, "banned")
            return await super()._result(number, account, method, params)

    report = await audit(Banning)
    proved = {"duplicate", "duplicate-in-upper-case", "above-target", "still-running"}
    assert checks_that(report, True) == BEFORE_BAD_SHARES | proved
    assert checks_that(report, False) == set()
    assert all("banned" in report.findings[check].summary for check in BAD_SHARES - proved)


async def test_a_ban_of_the_address_ends_the_audit_without_a_failure():
    class Banning(Ignoring):
        is_banned = False

        def punish(self, miner):
            self.is_banned = True
            miner.writer.close()

        async def serve(self, reader, writer):
            if not self.is_banned:
                await super().serve(reader, writer)

    report = await audit(Banning)
    assert checks_that(report, True) == BEFORE_BAD_SHARES | {"duplicate"}
    assert checks_that(report, False) == set()
    assert "ban" in report.findings["stale"].summary
    assert "TLS" not in report.findings["stale"].summary


@pytest.mark.slow  # Windows takes seconds to report a closed port.
async def test_a_pool_that_a_bad_share_brings_down_fails(monkeypatch):
    listeners, listen = [], Listener.listen
    monkeypatch.setattr(Listener, "listen", lambda *a: listeners.append(a[0]) or listen(*a))

    class Crashing(Ignoring):
        def punish(self, miner):
            listeners[0].close()
            miner.writer.close()

    assert checks_that(await audit(Crashing), False) == {"still-running"}


async def test_refused_good_shares_fail_with_safe_evidence_and_void_the_other_checks():
    class Refusing(StratumPool):
        async def _result(self, number, account, method, params):
            if method == "mining.submit":
                raise RejectionError(Code.MALFORMED, f"\x1b[2Jno, {PASSWORD}\n")
            return await super()._result(number, account, method, params)

    report = await audit(Refusing)
    assert checks_that(report, False) == {"good-shares"}
    assert checks_that(report, None) == BAD_SHARES | NOT_IN_STRATUM
    detail = report.findings["good-shares"].detail
    assert detail.isprintable()
    assert PASSWORD not in detail
    assert all(part in detail for part in ('"mining.submit"', "no, ***", "hashes to", "-a"))


async def test_a_refusal_proves_nothing_if_the_job_has_ended_meanwhile(monkeypatch):
    """This pool checks no time, but a new block comes just as each such share arrives."""
    lax = without_rejection(account.Account.read_share, "ntime must be from")
    monkeypatch.setattr(account.Account, "read_share", lax)

    class Unlucky(StratumPool):
        async def _result(self, number, account, method, params):
            if method == "mining.submit" and abs(int(params[3], 16) - self._job.time) == 3 * 3600:
                self.move_tip()
            return await super()._result(number, account, method, params)

    report = await audit(Unlucky)
    assert checks_that(report, None) == {"time-too-early", "time-too-late"} | NOT_IN_STRATUM


@pytest.mark.slow
async def test_a_pool_at_which_every_share_is_a_block_can_be_audited(monkeypatch):
    monkeypatch.setattr(jobs, "BITS", 0x207FFFFF)

    class Regtest(StratumPool):
        async def _result(self, *arguments):
            result = await super()._result(*arguments)
            if "mining.submit" in arguments:
                asyncio.get_running_loop().call_later(0.1, self.move_tip)
            return result

    report = await audit(Regtest, job_interval=1000)
    assert checks_that(report, True) == set(CHECKS) - NOT_IN_STRATUM


@pytest.mark.slow
async def test_a_difficulty_that_rises_without_a_job_fails_nothing():
    class Raising(StratumPool):
        async def _answer(self, miner, request):
            await super()._answer(miner, request)
            if self.tally.accepted == 1 and self.difficulty < Decimal("1e-8"):
                self.difficulty *= 16
                call = '{"method":"mining.set_difficulty","params":[%s]}'
                for each in self._miners.values():
                    each.send(call % f"{self.difficulty:f}")
                    each.account.issue(self._job, self.difficulty, clean=False)

    assert checks_that(await audit(Raising), True) == set(CHECKS) - NOT_IN_STRATUM


@pytest.mark.slow
async def test_without_a_new_block_the_audit_ends_in_time():
    began = asyncio.get_running_loop().time()
    report = await audit(StratumPool, job_interval=1000)
    assert asyncio.get_running_loop().time() - began <= 55
    assert checks_that(report, None) == {"stale"} | NOT_IN_STRATUM
    assert report.incomplete is None


@pytest.mark.slow
async def test_where_every_hash_is_a_share_none_is_above_the_target():
    report = await audit(StratumPool, hashes=1)
    assert checks_that(report, None) == {"above-target"} | NOT_IN_STRATUM


async def test_no_share_skips_the_subscription_if_its_extranonce_cannot_be_predicted():
    class Scattering(StratumPool):
        def _open_account(self, number):
            return super()._open_account(number * 1000)

    assert checks_that(await audit(Scattering), None) == {"before-subscribe"} | NOT_IN_STRATUM


async def test_a_block_that_ends_a_borrowed_job_only_repeats_the_share_before_the_login():
    class Unlucky(v2.StratumV2Pool):
        has_moved = False

        async def _answer(self, miner, frame):
            await super()._answer(miner, frame)
            asyncio.get_running_loop().call_later(0.1, self.move_once_for_a_stranger, miner.account)

        def move_once_for_a_stranger(self, account):
            if account.flags is not None and not account.channels and not self.has_moved:
                self.has_moved = True
                self.move_tip()

    setup = replace(SETUPS["v2"], pool_type=Unlucky)
    report = await setup.audit(server := setup.make())
    assert (server.has_moved, report.findings["before-login"].passed) == (True, True)


async def test_a_redirect_is_not_followed():
    visits = []
    elsewhere = await asyncio.start_server(lambda *streams: visits.append(1), "127.0.0.1", 0)
    place = ["127.0.0.1", elsewhere.sockets[0].getsockname()[1]]

    class Redirecting(StratumPool):
        async def _answer(self, miner, request):
            miner.send({"method": "client.reconnect", "params": place})

    async with elsewhere:
        report = await audit(Redirecting)
    assert (checks_that(report, False), checks_that(report, True), visits) == ({"login"}, set(), [])


async def test_a_few_seconds_of_grace_for_stale_shares_are_no_failure():
    class Gracious(StratumPool):
        def _send_job(self, miner, clean, with_difficulty=False):
            super()._send_job(miner, False, with_difficulty)
            if miner.account.workers:
                end_earlier_jobs = partial(self._forget, miner.account, list(miner.account._issued))
                asyncio.get_running_loop().call_later(5, end_earlier_jobs)

        def _forget(self, account, job_ids):
            for job_id in job_ids[:-1]:
                account._issued.pop(job_id, None)

    assert (await audit(Gracious)).findings["stale"].passed


async def test_a_pool_whose_jobs_end_before_each_answer_is_not_failed_and_not_passed():
    class Churning(StratumPool):
        async def _result(self, number, account, method, params):
            if method == "mining.submit":
                self.move_tip()
            return await super()._result(number, account, method, params)

    report = await audit(Churning)
    assert checks_that(report, False) == set()
    assert report.incomplete == "its jobs end faster than it answers shares"
