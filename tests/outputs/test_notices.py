"""Tests when notices are due, what they say, and how they reach receivers on loopback."""

import asyncio
import contextlib
import email.policy
import itertools
import logging
import sys
import time
from decimal import Decimal

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from poolclient.config.values import Address
from poolclient.events import ReloadFinished
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.snapshot import Problem
from poolclient.outputs import problem_log
from poolclient.outputs.notices import notifier, policy, webhook
from poolclient.outputs.notices.notice import Notice
from poolclient.outputs.systemd import status_line
from poolclient.protocols.common.testpool.faults import Fault
from poolclient.protocols.stratum.testpool.pool import StratumPool
from poolclient.settings.notify import NotifySettings, parse_notice_url
from tests.builders import SHA256D
from tests.outputs.stage import scene_of, staged
from tests.programs import until

HEALTHY = scene_of().statistics.snapshot("rig", 0)
HOSTILE = "@everyone <!channel> <b>x</b> [pay](http://x.example) **a** `b` _c_ ||d|| in_word"


def problem(seconds=120, message="It broke.", kind="device_failed", **more):
    return Problem(kind=kind, severity="error", since=0, seconds=seconds, message=message, **more)


def with_problems(*problems):
    return HEALTHY.model_copy(update={"problems": list(problems)})


def notices_of(spans, seconds, after=120):
    """Map the time of each notice to the notice. A span is a device's (device, start, end)."""
    rules, notices = policy.NoticePolicy("host"), {}
    for now in range(seconds):
        problems = [problem(now - start, device=n) for n, start, end in spans if start <= now < end]
        if notice := rules.take_notice(with_problems(*problems), after, now):
            notices[now] = notice
    return notices


def test_one_notice_when_a_problem_has_lasted_and_one_when_it_ends():
    notices = notices_of([(0, 0, 400), (1, 200, 300)], 600)
    assert {at: each.title for at, each in notices.items()} == {
        122: "poolclient rig on host: 1 problem",
        402: "poolclient rig on host: 1 problem ended",
    }
    assert notices[402].text == "Ended after 6 min 39 s. It was: It broke."


def test_eight_devices_that_fail_together_make_one_notice():
    notices = notices_of([(n, n % 2, 300 + n % 2) for n in range(8)], 400)
    assert [(len(each.problems), len(each.ended)) for each in notices.values()] == [(8, 0), (0, 8)]


@pytest.mark.slow
@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=1, max_size=3))
def test_flapping_is_never_a_flood_and_the_last_word_is_true(rhythms):
    spans = [
        (device, start, start + bad)
        for device, (bad, good) in enumerate(rhythms)
        for start in range(0, 700, bad + good + 10)
    ]
    notices, believed = notices_of(spans, 1900, after=0), set()
    assert len(notices) <= 6 + 2
    for notice in notices.values():
        new, ended = ({each.device for each in part} for part in (notice.problems, notice.ended))
        assert ended <= believed
        assert not new & believed
        believed = (believed | new) - ended
    assert not believed


def test_a_pools_words_are_neither_mentions_nor_markup():
    notice = Notice("rig", "host", (problem(message=HOSTILE),))
    assert not set("@<>*`|") & set(notice.text)
    assert [each for each in ("](", " _c", "c_ ") if each in notice.text] == []
    assert "in_word" in notice.text
    assert "everyone" not in notice.title


def test_a_long_notice_fits_discord_and_says_how_much_is_left_out():
    notice = Notice("n" * 64, "h" * 64, (problem(message="x" * 1200),) * 40)
    _, body = webhook.request_for(URL("https://discord.com/api/webhooks/12/a-B_c"), notice)
    assert len(body["content"]) <= 2000
    assert body["content"].endswith("And 38 more.")
    assert body["allowed_mentions"] == {"parse": []}


def test_a_pasted_ntfy_topic_is_posted_to_the_root():
    url, body = webhook.request_for(URL("https://ntfy.example/rig-1?auth=k"), Notice("rig", "host"))
    assert (str(url), body["topic"]) == ("https://ntfy.example/?auth=k", "rig-1")


@pytest.mark.parametrize(
    "typed", [" https://a.example/Key\r\n", "HTTPS://a.example/Key", '"https://a.example/Key"']
)
def test_a_url_is_read_as_people_paste_it(typed):
    given = NotifySettings(url=typed, after="2 min")
    assert (given.resolve().secret, given.after) == ("https://a.example/Key", 120)
    assert "Key" not in f"{given!r} {given.resolve()!r} {given.resolve()}"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("a.example/SECRET", "must begin with"),
        ("SECRET:x@a.example/http://", "must begin with"),
        ("https://a.example/SECRET two", "a space"),
        ("https://a.example/SECRET\nhttps://b.example", "more than one line"),
        ("ntfy://SECRET,ntfy://b", "a list"),
        ("https://a.example:SECRET/", "its port"),
        ("https:///SECRET", "its host"),
        ("https://a.example/SECRET\u200b", "invisible"),
        ("https://a.example/" + "SECRET" * 400, "longer than 2,048"),
        (" ", "empty"),
    ],
)
def test_a_wrong_url_is_refused_by_its_cause_and_is_not_quoted(typed, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        NotifySettings(url=typed).resolve()
    assert "SECRET" not in str(refusal.value)


class Receiver:
    """An HTTP server that keeps what is posted. With a status of None, it never answers."""

    def __init__(self, *statuses):
        self.statuses = itertools.chain(statuses, itertools.repeat(200))
        self.bodies, self._server = [], RawTestServer(self._answer, access_log=None)

    async def _answer(self, request):
        self.bodies.append(await request.json())
        if (status := next(self.statuses)) is None:
            await asyncio.Event().wait()
        return web.Response(status=status, text=request.path, headers={"Location": "/other"})

    async def __aenter__(self):
        await self._server.start_server()
        self.address = f"127.0.0.1:{self._server.port}"
        self.url = f"http://{self.address}/SECRET"
        return self

    async def __aexit__(self, *error):
        await self._server.close()


@pytest.fixture
def hurried(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "poolclient")
    monkeypatch.setattr(notifier, "LOOK_SECONDS", 0.002)
    monkeypatch.setattr(notifier, "RETRY_SECONDS", (0, 0))
    monkeypatch.setattr(policy, "GATHERING_SECONDS", 0)


async def test_a_reload_keeps_what_was_told_unless_it_changes_the_url(hurried):
    async with Receiver() as first, Receiver() as second, staged() as stage:
        stage.scene.tell(ReloadFinished(HOSTILE))
        await stage.use(notify={"url": first.url, "after": 1})
        await until(lambda: first.bodies)
        await stage.use(notify={"url": second.url, "after": 1})
        await until(lambda: second.bodies)
        await stage.use(notify={"url": second.url, "after": 2})
        stage.scene.tell(ReloadFinished(None))
        await until(lambda: len(second.bodies) == 2)
    assert [body["event"] for body in first.bodies + second.bodies] == ["problem"] * 2 + ["ended"]
    assert HOSTILE in first.bodies[0]["problems"][0]["message"]
    assert "@" not in first.bodies[0]["text"]


@pytest.mark.parametrize(
    ("statuses", "tries", "last_line"),
    [
        ((503, 429), 3, "sent the notice"),
        ((500,) * 9, 3, "given up: it answered with HTTP status 500"),
        ((404,), 1, "given up: it answered with HTTP status 404"),
        ((307,), 1, "a redirect"),
    ],
)
async def test_retries_are_bounded_and_the_url_is_never_logged(
    hurried, caplog, statuses, tries, last_line
):
    async with Receiver(*statuses) as hook, staged(notify={"url": hook.url, "after": 0}) as stage:
        stage.scene.tell(ReloadFinished("wrong"))
        await until(lambda: last_line in caplog.text)
    assert len(hook.bodies) == tries
    assert "SECRET" not in caplog.text


async def test_a_hanging_receiver_is_abandoned_at_the_stop(hurried, caplog):
    async with Receiver(None) as hook:
        async with staged(notify={"url": hook.url, "after": 0}) as stage:
            stage.scene.tell(ReloadFinished("wrong"))
            await until(lambda: hook.bodies)
        names = [task.get_coro().__name__ for task in asyncio.all_tasks()]
        assert "keep_running" not in names
    assert "did not answer" not in caplog.text


async def test_a_server_that_is_not_http_is_named_without_the_url():
    def babble(_, writer):
        writer.write(b"220 SECRET\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(babble, "127.0.0.1", 0) as server:
        url = parse_notice_url(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/SECRET")
        with pytest.raises(FatalError, match=r"^it hung up, or did not answer in HTTP$"):
            await notifier.try_notice(url, "rig")


async def test_without_apprise_a_service_is_refused_with_the_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(UsageError, match=r"ntfy:// need apprise.*poolclient\[notify\]"):
        await notifier.check_url(parse_notice_url("ntfy://127.0.0.1:1/SECRET"))


@pytest.mark.slow
async def test_apprise_reaches_ntfy_and_tells_of_refusals_without_the_url(capfd):
    notice = Notice("rig", "host", (problem(message=HOSTILE),))
    async with Receiver(200, 403) as ntfy:
        url = parse_notice_url(f"ntfy://me:SECRET@{ntfy.address}/rig")
        await notifier.deliver(url, notice)
        with pytest.raises(FatalError, match="HTTP status 403"):
            await notifier.deliver(url, notice)
    assert {"topic": "rig", "title": notice.title, "message": notice.text}.items() <= (
        ntfy.bodies[0].items()
    )
    with pytest.raises(UsageError, match="cannot use this nosuch:// URL"):
        await notifier.check_url(parse_notice_url("nosuch://SECRET"))
    assert "SECRET" not in "".join(capfd.readouterr())


@pytest.mark.slow
async def test_apprise_sends_mail_whose_headers_hold_none_of_a_pools_words():
    async def smtp(reader, writer):
        with contextlib.closing(writer):
            writer.write(b"220 hello\r\n")
            while (command := (await reader.readline()).upper()) not in (b"", b"QUIT\r\n"):
                if command == b"DATA\r\n":
                    writer.write(b"354 go on\r\n")
                    mails.append(await reader.readuntil(b"\r\n.\r\n"))
                writer.write(b"250 ok\r\n")
            writer.write(b"221 bye\r\n")

    mails, notice = [], Notice("rig", "host", (problem(message=f"Bcc: x {HOSTILE}"),))
    async with await asyncio.start_server(smtp, "127.0.0.1", 0) as server:
        address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        url = f"mailto://{address}?from=rig@a.example&to=me@a.example"
        await notifier.deliver(parse_notice_url(url), notice)
    mail = email.message_from_bytes(mails[0], policy=email.policy.default)
    assert (mail["Subject"], mail["Bcc"]) == ("poolclient rig on host: 1 problem", None)
    assert "everyone" in mail.get_body(["plain"]).get_content()
    assert "<b>" not in mail.get_body(["html", "plain"]).get_content()


def test_the_log_gets_only_what_it_does_not_say_already(caplog):
    caplog.set_level(logging.INFO)
    ailing = with_problems(problem(), problem(75, "It ignores.", "shares_ignored", pool=0))
    for before, now in itertools.pairwise([HEALTHY, ailing, ailing, HEALTHY]):
        problem_log.log_changes(before, now)
    assert caplog.messages == [
        "It ignores.",
        "url is no longer seen to ignore shares, after 1 min 15 s",
    ]


def test_systemds_line_counts_the_problems():
    assert "problem" not in status_line(HEALTHY)
    assert status_line(with_problems(problem(), problem())).endswith("; 2 problems")


HURRY = """
from poolclient.engine.statistics import share_checks
from poolclient.outputs.notices import policy
share_checks.STREAK_SECONDS = policy.GATHERING_SECONDS = 0
"""


async def test_a_pool_that_rejects_every_share_makes_one_notice_and_its_recovery_another(programs):
    pool = StratumPool(SHA256D, Decimal("0.0002"), job_interval=1000)
    async with pool.listening(Address("127.0.0.1", 0)) as address, Receiver() as hook:
        fault = asyncio.create_task(pool.inject(Fault.REFUSE, 1000))
        how = {"algorithm": "sha256d", "env": {"POOLCLIENT_NOTIFY__AFTER": "0"}, "prelude": HURRY}
        miner = await programs.mine(address, "-t", 1, "--notify", hook.url, **how)
        await until(lambda: hook.bodies)
        status = await miner.status()
        fault.cancel()
        await until(lambda: len(hook.bodies) > 1)
        assert await miner.stop() == 0
    assert [body["event"] for body in hook.bodies] == ["problem", "ended"]
    assert "refused on purpose" in hook.bodies[0]["text"]
    assert hook.bodies[0]["problems"][0]["since"] == status["problems"][0]["since"]
    assert status["problems"][0]["since"] == pytest.approx(time.time(), abs=3600)
    assert "SECRET" not in miner.out + miner.err + str(status)
