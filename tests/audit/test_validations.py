"""The audit passes each built-in pool, and fails exactly the check for a rule that it loses.

A pool that has lost one rule still applies the others, and hashes each share. So these tests also
prove that every bad share has only the one flaw.
"""

import sys

import pytest

from poolclient.algorithms import reference_hash
from poolclient.audit.checks import CHECKS
from poolclient.protocols.autolykos.testpool import AutolykosAccount, AutolykosPool
from poolclient.protocols.common.testpool.dag import DagPool
from poolclient.protocols.cryptonote.testpool import CryptoNotePool
from poolclient.protocols.ethash import testpool as ethash
from poolclient.protocols.ethash.testpool import EthashPool
from poolclient.protocols.kawpow.testpool import account as kawpow
from poolclient.protocols.kawpow.testpool import pool as kawpow_pool
from poolclient.protocols.stratum.testpool import account as stratum
from poolclient.protocols.stratum.testpool.pool import StratumPool
from poolclient.protocols.stratum_v2.testpool.channel import PoolChannel
from poolclient.protocols.stratum_v2.testpool.pool import StratumV2Pool
from tests.audit.pools import SETUPS, checks_that, describe, without_rejection
from tests.builders import slow_case

pytestmark = pytest.mark.usefixtures("clock", "quick_cryptonight")

TIMES = "time-too-early time-too-late"
DUPLICATES = "duplicate duplicate-in-upper-case"
ALWAYS = (
    "login good-shares duplicate above-target unknown-job message-format before-login stale "
    "still-running"
)
JSON = "duplicate-in-upper-case nonce-length"
NOTE = f"{JSON} different-work false-hash unknown-worker"
SUBMIT = f"{JSON} hex-spelling unknown-worker before-subscribe"
STRATUM = f"{SUBMIT} coinbase different-work {TIMES} extranonce-length time-length"
V2 = f"different-work {TIMES} rolled-version forbidden-version channel-type before-subscribe"
FURTHER_CHECKS = {
    "stratum": STRATUM,
    "rolling": f"{STRATUM} rolled-version forbidden-version version-length",
    "one-byte": STRATUM,
    "no-bytes": STRATUM,
    "v2": f"{V2} coinbase extranonce-length",
    "v2-batches": f"{V2} coinbase extranonce-length",
    "v2-standard": V2,
    "cryptonote": NOTE,
    "nicehash": f"{NOTE} foreign-nonce",
    "kawpow": f"{SUBMIT} different-work false-hash foreign-nonce wrong-header",
    "ethereum-stratum": f"{SUBMIT} different-work",
    "eth-proxy": f"{JSON} hex-spelling false-hash",
    "plain": f"{SUBMIT} false-hash wrong-header",
    "autolykos": f"{SUBMIT} different-work foreign-nonce",
    "network-target": f"{SUBMIT} different-work foreign-nonce",
}
QUICK = ("stratum", "v2", "cryptonote")


@pytest.mark.parametrize("name", [n if n in QUICK else slow_case(n) for n in FURTHER_CHECKS])
async def test_a_built_in_pool_passes_every_check_that_its_protocol_allows(name):
    report = await SETUPS[name].audit()
    expected = {*ALWAYS.split(), *FURTHER_CHECKS[name].split()}
    assert (checks_that(report, True), checks_that(report, False)) == (expected, set()), describe(
        report
    )
    assert list(report.findings) == list(CHECKS)


async def test_at_bismuth_only_the_work_can_be_checked():
    server = SETUPS["bismuth"].make()
    report = await SETUPS["bismuth"].audit(server)
    assert checks_that(report, None) == set(CHECKS) - {"login", "coinbase"}
    assert checks_that(report, True) == {"login", "coinbase"}
    assert report.findings["coinbase"].detail.endswith(server._address)


def drop(function, words, instead="pass"):
    """Take one rejection out of a pool."""

    def apply(monkeypatch):
        module, (*classes, name) = (
            sys.modules[function.__module__],
            function.__qualname__.split("."),
        )
        owner = getattr(module, classes[0]) if classes else module
        monkeypatch.setattr(owner, name, without_rejection(function, words, instead))

    return apply


def wrap(owner, name, wrapper):
    """Give a pool's function to `wrapper`, with the arguments of each call."""

    def apply(monkeypatch):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: wrapper(real, *a, **k))

    return apply


def never_clean(real, *arguments, clean=None):
    return real(*arguments[: len(arguments) - (clean is None)], clean=False)


def one_account(real, pool, number):
    return real(pool, 1)


def remember_nonces_as_text(real, account, params):
    """Tell duplicates by their text, as node-stratum-pool does."""
    issued, header = real(account, params)
    seen = vars(account).setdefault("texts", set())
    if tuple(params) not in seen:
        issued.seen.discard(header)
    seen.add(tuple(params))
    return issued, header


def take_shares_from_anyone(real, pool, miner, request):
    """Treat a miner that submits a share as logged in, and as having been sent the job."""
    account = miner.account
    if request["method"] == "mining.submit" and not account.workers:
        account.workers.add(request["params"][0])
        pool._send_job(miner, clean=False)
    return real(pool, miner, request)


def take_ethash_from_anyone(real, pool, miner, request):
    account = miner.account
    is_subscribed_share = request["method"] == "mining.submit" and account.dialect is not None
    if (is_subscribed_share or request["method"] == "eth_submitWork") and account.login is None:
        account.login, account.dialect = "me.rig", pool.dialect
        pool._issue(account, clean=False)
    return real(pool, miner, request)


STRATUM_RULES, V2_RULES = stratum.Account.read_share, PoolChannel.read_share
NOTE_RULES, DAG_RULES = CryptoNotePool._judge, DagPool._credit
KAWPOW_RULES, ERGO_RULES = kawpow.Account.read_share, AutolykosAccount.read_share
NO_TARGET = drop(stratum.Issued.judge, "LOW_DIFFICULTY")
NO_DUPLICATES = drop(stratum.Issued.judge, "DUPLICATE")
NO_DAG_TARGET, NO_DAG_DUPLICATES = drop(DAG_RULES, "LOW_DIFFICULTY"), drop(DAG_RULES, "DUPLICATE")
TRUSTED_MIX = drop(
    DAG_RULES,
    "wrong mix",
    "from poolclient.protocols.common.audit.header_hash import digest_with_mix\n"
    "result = type(result)(digest_with_mix(work.algorithm, data, mix), mix)",
)


def lengths(field, reading):
    """Let Stratum's pool read one field of the wrong length in this way, and refuse the others."""
    refuse = "raise RejectionError(Code.MALFORMED, name)"
    is_another_flaw = f"name != '{field}' or len(text) == 2 * size"
    return drop(STRATUM_RULES, "hex digits", f"if {is_another_flaw}: {refuse}\n{field} = {reading}")


def only_if(condition, then="pass"):
    return f"if not ({condition}): raise RejectionError(Code.MALFORMED, 'wrong')\n{then}"


def latest_of(jobs):
    """Take an invented id for the latest job's, and still refuse the short ids of ended jobs."""
    return only_if("len(job_id) > 4", f"job_id = [*{jobs}][-1]")


def extranonce_if(condition, reading="extranonce2"):
    wanted = f"name == 'extranonce2' and len(text) {condition} 2 * size"
    return drop(STRATUM_RULES, "hex digits", only_if(wanted, f"extranonce2 = {reading}"))


def unsubscribed(function, first_argument):
    """Let a miner log in and submit shares as if it had subscribed."""
    again = f"return await self._result({first_argument}, method, params)"
    return drop(function, "must come first", f"account.subscribed = True\n{again}")


def first_params(count):
    """Make a pool's `read_share` ignore any parameters after so many."""
    return lambda real, *arguments: real(*arguments[:-1], arguments[-1][:count])


def allow_frames(condition):
    refuse = f"if not ({condition}): raise SourceError('wrong')"
    return drop(StratumV2Pool._answer, "wrong channel bit", refuse)


def without_a_result(real, pool, miner, method, params):
    """Fill in a missing result with the hash that the pool would compute."""
    if method == "submit" and "result" not in params:
        job = miner.account.jobs[params["job_id"]]
        blob = job.blob[:39] + bytes.fromhex(params["nonce"]) + job.blob[43:]
        params = params | {"result": reference_hash(job.algorithm, blob).hex()}
    return real(pool, miner, method, params)


def as_extended(extranonce):
    """Read a standard share on an extended channel as if it had this extranonce."""
    return drop(
        V2_RULES,
        "invalid-channel-type",
        f"active = self._active[share.job]\nwhole = active.prefix + {extranonce}\n"
        "job = active.issued.job\n"
        "return active.issued, job.header(whole, share.ntime, share.nonce, share.version)",
    )


IS_UPPER_CASE = "len(text) == digits + {} and text != text.lower()"
BARE_MIX = "'mix' in name and len(text) == digits"
LOST_RULES = [
    ("stratum", "unknown-worker", drop(STRATUM_RULES, "not authorized")),
    ("stratum", "before-subscribe", unsubscribed(StratumPool._result, "number, account")),
    ("rolling", "before-subscribe", unsubscribed(StratumPool._result, "number, account")),
    ("stratum", "message-format", drop(STRATUM_RULES, "submit takes", "texts = texts[:5]")),
    (
        "rolling",
        "message-format",
        drop(
            STRATUM_RULES, "submit takes", only_if("len(texts) == 5", "del sizes['version bits']")
        ),
    ),
    (
        "stratum",
        "hex-spelling",
        drop(STRATUM_RULES, "hex digits", only_if("len(text) == 2 * size")),
    ),
    ("rolling", "version-length", drop(STRATUM_RULES, "hex digits", only_if("'version' in name"))),
    (
        "stratum",
        "time-too-late",
        drop(STRATUM_RULES, "ntime must be from", only_if("int(ntime, 16) > issued.job.time")),
    ),
    ("v2-standard", "channel-type", drop(V2_RULES, "invalid-channel-type")),
    ("v2", "channel-type", as_extended("bytes(self.extranonce_size)")),
    ("v2", "channel-type", as_extended("b''")),
    ("v2", "message-format", allow_frames("exact.extension == frame.extension")),
    ("v2", "message-format", allow_frames("exact.payload == frame.payload")),
    ("v2", "before-subscribe", drop(StratumV2Pool._answer, "must come first")),
    (
        "cryptonote",
        "unknown-worker",
        drop(
            CryptoNotePool._result,
            "Unauthenticated",
            only_if(
                "miner.account.id",
                "return await self._result(miner, method, params | {'id': miner.account.id})",
            ),
        ),
    ),
    ("cryptonote", "message-format", wrap(CryptoNotePool, "_result", without_a_result)),
    ("kawpow", "unknown-worker", drop(KAWPOW_RULES, "not authorized")),
    ("kawpow", "before-subscribe", unsubscribed(kawpow_pool.KawpowPool._result, "miner")),
    ("kawpow", "message-format", drop(KAWPOW_RULES, "submit takes", "texts = texts[:5]")),
    ("kawpow", "hex-spelling", drop(KAWPOW_RULES, "lower-case", only_if(IS_UPPER_CASE.format(2)))),
    ("kawpow", "hex-spelling", drop(KAWPOW_RULES, "lower-case", only_if(BARE_MIX))),
    ("autolykos", "unknown-worker", drop(ERGO_RULES, "not authorized")),
    ("autolykos", "before-subscribe", unsubscribed(kawpow_pool.KawpowPool._result, "miner")),
    ("autolykos", "message-format", wrap(AutolykosAccount, "read_share", first_params(5))),
    (
        "autolykos",
        "hex-spelling",
        drop(ERGO_RULES, "lower-case", only_if("len(own_part) == digits")),
    ),
    *(
        (dialect, checks, loss)
        for dialect in ("ethereum-stratum", "plain")
        for checks, loss in [
            ("unknown-worker", drop(ethash._work_of, "not authorized")),
            (
                "before-subscribe",
                drop(EthashPool._dialect_opened_by, "NOT_SUBSCRIBED", "dialect = self.dialect"),
            ),
        ]
    ),
    *(
        (dialect, checks, loss)
        for dialect, count in [("ethereum-stratum", 3), ("eth-proxy", 3), ("plain", 5)]
        for checks, loss in [
            ("message-format", wrap(ethash, "_read_share", first_params(count))),
            (
                "hex-spelling",
                drop(ethash._hex, "lower-case", only_if(IS_UPPER_CASE.format("len(start)"))),
            ),
        ]
    ),
    ("eth-proxy", "hex-spelling", drop(ethash._hex, "lower-case", only_if(BARE_MIX))),
    ("stratum", "above-target", NO_TARGET),
    ("stratum", DUPLICATES, NO_DUPLICATES),
    (
        "stratum",
        "duplicate-in-upper-case",
        wrap(stratum.Account, "read_share", remember_nonces_as_text),
    ),
    ("stratum", "unknown-job", drop(STRATUM_RULES, "unknown job", latest_of("self._issued"))),
    ("stratum", "stale", wrap(stratum.Account, "issue", never_clean)),
    ("stratum", TIMES, drop(STRATUM_RULES, "ntime must be from")),
    (
        "stratum",
        "time-too-early",
        drop(STRATUM_RULES, "ntime must be from", only_if("int(ntime, 16) < issued.job.time")),
    ),
    ("stratum", "extranonce-length", extranonce_if(">")),
    ("stratum", "extranonce-length", extranonce_if(">", "text[:8]")),
    ("stratum", "extranonce-length", extranonce_if("<")),
    ("stratum", "extranonce-length", extranonce_if("<", "text + '00'")),
    ("stratum", "time-length", lengths("ntime", "text[:8]")),
    ("stratum", "time-length", lengths("ntime", "text")),
    ("stratum", "nonce-length", lengths("nonce", "text[:8]")),
    (
        "stratum",
        "nonce-length",
        drop(STRATUM_RULES, "hex digits", only_if("len(text) == 6 and name == 'nonce'")),
    ),
    ("stratum", "before-login", wrap(StratumPool, "_answer", take_shares_from_anyone)),
    ("stratum", "different-work", wrap(StratumPool, "_open_account", one_account)),
    ("rolling", "forbidden-version", drop(stratum.Account._version, "within the mask")),
    ("v2", "above-target", NO_TARGET),
    ("v2", "duplicate", NO_DUPLICATES),
    ("v2-batches", "duplicate", NO_DUPLICATES),
    ("v2-batches", "extranonce-length", drop(V2_RULES, "bad-extranonce-size")),
    (
        "v2",
        "unknown-job",
        drop(
            V2_RULES,
            "invalid-job-id",
            only_if(
                "not is_old", "share = type(share)(**vars(share) | {'job': max(self._active)})"
            ),
        ),
    ),
    ("v2", "stale", wrap(PoolChannel, "start", never_clean)),
    ("v2", TIMES, drop(V2_RULES, "invalid-ntime")),
    ("v2-standard", TIMES, drop(V2_RULES, "invalid-ntime")),
    ("v2", "forbidden-version", drop(V2_RULES, "version-bit")),
    (
        "v2",
        "before-login",
        drop(
            StratumV2Pool._judge,
            "invalid-channel-id",
            "for other in self._miners.values():\n"
            "    miner.account.channels.update(other.account.channels)",
        ),
    ),
    (
        "v2",
        "different-work",
        wrap(StratumV2Pool, "_new_prefix", lambda real, *a: bytes(len(real(*a)))),
    ),
    ("cryptonote", "above-target", drop(NOTE_RULES, "LOW_DIFFICULTY")),
    ("cryptonote", DUPLICATES, drop(NOTE_RULES, "DUPLICATE")),
    ("cryptonote", "false-hash", drop(NOTE_RULES, "Wrong result")),
    ("cryptonote", "stale", drop(NOTE_RULES, "Block expired", only_if("job"))),
    (
        "cryptonote",
        "unknown-job",
        drop(
            NOTE_RULES,
            "Block expired",
            only_if("not job", "job = [*[*self._miners.values()][0].account.jobs.values()][-1]"),
        ),
    ),
    (
        "cryptonote",
        "nonce-length",
        drop(NOTE_RULES, "8 hex digits", only_if("len(nonce) > 8", "nonce = nonce[:8]")),
    ),
    (
        "nicehash",
        "nonce-length",
        drop(
            NOTE_RULES, "8 hex digits", only_if("len(nonce) < 8", "nonce += job.blob[42:43].hex()")
        ),
    ),
    ("nicehash", "foreign-nonce", drop(NOTE_RULES, "Invalid nonce")),
    (
        "cryptonote",
        "before-login",
        drop(
            CryptoNotePool._result,
            "Unauthenticated",
            "if miner.account.id: raise RejectionError(Code.UNAUTHORIZED, 'wrong')\n"
            "other = [*self._miners.values()][0]\n"
            "return await self._result(other, method, params | {'id': other.account.id})",
        ),
    ),
    ("kawpow", "above-target", NO_DAG_TARGET),
    ("kawpow", "duplicate", NO_DAG_DUPLICATES),
    ("kawpow", "false-hash", TRUSTED_MIX),
    ("kawpow", "unknown-job", drop(KAWPOW_RULES, "unknown job", latest_of("self._issued"))),
    ("kawpow", "stale", wrap(kawpow.Account, "issue", never_clean)),
    (
        "kawpow",
        "nonce-length",
        drop(
            KAWPOW_RULES,
            "lower-case hex digits",
            only_if("name == 'nonce' and len(text) > 18", "nonce = nonce[:18]"),
        ),
    ),
    ("kawpow", "wrong-header", drop(KAWPOW_RULES, "header hash is not")),
    (
        "kawpow",
        "wrong-header",
        drop(
            KAWPOW_RULES,
            "header hash is not",
            "from dataclasses import replace\n"
            "work = replace(work, header_hash=bytes.fromhex(header_hash[2:]))",
        ),
    ),
    ("kawpow", "foreign-nonce", drop(KAWPOW_RULES, "must begin with", only_if("len(nonce) == 18"))),
    ("kawpow", "before-login", wrap(kawpow_pool.KawpowPool, "_answer", take_shares_from_anyone)),
    ("kawpow", "different-work", wrap(kawpow_pool.KawpowPool, "_open_account", one_account)),
    *(
        (dialect, checks, loss)
        for dialect in ("ethereum-stratum", "eth-proxy", "plain")
        for checks, loss in [
            ("above-target", NO_DAG_TARGET),
            ("duplicate", NO_DAG_DUPLICATES),
            ("stale", wrap(EthashPool, "_issue", never_clean)),
            (
                "nonce-length",
                drop(
                    ethash._hex,
                    "lower-case",
                    only_if(
                        "'nonce' in name and len(text) < digits + len(start)",
                        "return text.removeprefix(start).zfill(digits)",
                    ),
                ),
            ),
            ("before-login", wrap(EthashPool, "_answer", take_ethash_from_anyone)),
        ]
    ),
    ("ethereum-stratum", "different-work", wrap(EthashPool, "_open_account", one_account)),
    (
        "ethereum-stratum",
        "unknown-job",
        drop(ethash._work_of, "unknown job", latest_of("account.jobs")),
    ),
    (
        "eth-proxy",
        "unknown-job",
        drop(ethash._read_share, "unknown work", "work = [*account.jobs.values()][-1]"),
    ),
    ("eth-proxy", "false-hash", TRUSTED_MIX),
    ("plain", "unknown-job", drop(ethash._work_of, "unknown job", latest_of("account.jobs"))),
    ("plain", "false-hash", drop(DAG_RULES, "wrong mix")),
    ("plain", "wrong-header", drop(ethash._read_share, "header hash is not")),
    ("autolykos", "above-target", NO_DAG_TARGET),
    ("network-target", "above-target", NO_DAG_TARGET),
    ("autolykos", "duplicate", NO_DAG_DUPLICATES),
    ("autolykos", "unknown-job", drop(ERGO_RULES, "unknown job", latest_of("self._issued"))),
    ("autolykos", "stale", wrap(kawpow.Account, "issue", never_clean)),
    (
        "autolykos",
        "nonce-length",
        drop(
            ERGO_RULES,
            "lower-case",
            only_if("len(own_part) > digits", "own_part, nonce = own_part[:digits], nonce[:16]"),
        ),
    ),
    ("autolykos", "foreign-nonce", drop(ERGO_RULES, "the whole nonce must")),
    ("autolykos", "before-login", wrap(AutolykosPool, "_answer", take_shares_from_anyone)),
    ("autolykos", "different-work", wrap(AutolykosPool, "_open_account", one_account)),
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "checks", "lose_a_rule"), LOST_RULES)
async def test_a_pool_that_lacks_a_rule_fails_the_check_for_it(
    monkeypatch, name, checks, lose_a_rule
):
    lose_a_rule(monkeypatch)
    report = await SETUPS[name].audit()
    assert checks_that(report, False) == set(checks.split()), describe(report)
    assert all(report.findings[check].evidence for check in checks.split())
