"""`pause`, `resume` and `dashboard`, and the owner's token with which they need no set-up."""

import asyncio
import json
import logging
import stat

import aiohttp
import pytest
from aiohttp import test_utils, web

from poolclient.cli import daemon, dashboard, pause, resume, status
from poolclient.cli.arguments import Parser
from poolclient.config.values import Address
from poolclient.model.errors import FatalError
from tests.outputs.stage import scene_of, staged
from tests.programs import free_ports
from tests.systems import linux_only

NO_TOKEN = {"token": ""}


@pytest.fixture
def run(capsys):
    async def command(module, *arguments):
        """Return the exit status, and what the command printed or its error."""
        module.add_arguments(parser := Parser())
        try:
            code = await module.main(parser.parse([*map(str, arguments)]), asyncio.Event())
        except FatalError as error:
            return error.exit_status, str(error)
        return code, "".join(capsys.readouterr())

    return command


def token_files(state_folder):
    return list((state_folder / "tokens").iterdir())


async def test_the_owner_pauses_with_no_set_up_and_is_told_what_still_holds_the_rig(run):
    async with staged(admits_owner=True, http=NO_TOKEN) as stage:
        at = "--http", stage.port
        paused = "poolclient 'rig' is paused until 'poolclient resume'\n"
        assert await run(pause, *at) == (0, paused)
        _, text = await run(pause, *at, "--hold", "desk", "--for", "2h")
        assert text.splitlines() == [
            "poolclient 'rig' is paused: the operator paused it, and it is held by 'desk'",
            "'operator' ends with 'poolclient resume'",
            "'desk' ends in 2 h 0 min, or with 'poolclient resume --hold desk'",
        ]
        assert await run(resume, *at) == (
            0,
            "poolclient 'rig' is still paused: it is held by 'desk'\n"
            "'desk' ends in 2 h 0 min, or with 'poolclient resume --hold desk'\n",
        )
        _, text = await run(pause, *at, "--hold", "desk", "--for", "2h")
        assert "paused for 2 h 0 min, or until 'poolclient resume --hold desk'" in text
        await run(resume, *at, "--hold", "desk")
        assert stage.snapshot().state == "mining"


async def test_a_pause_names_a_cause_that_is_no_hold(run):
    async with staged(admits_owner=True, power={"duty": 0}) as stage:
        _, text = await run(pause, "--http", stage.port, "--hold", "q", "--for", "1h")
    assert "is paused: it is held by 'q', and its power target is 0\n" in text


@pytest.mark.parametrize(
    "text",
    [
        'schedule = "9-5"\n[http]\nACCESS',
        'colour = 1\npower = 7\ncoin = "none"\n[[pools]]\nurll = 1\n[http]\nACCESS',
        '[http]\nACCESS\nxmrig = 7\nschedule = "Sat"\n[cgminer]\nlisten = "?"',
    ],
)
async def test_a_mistake_in_another_setting_stops_no_command(run, tmp_path, monkeypatch, text):
    monkeypatch.setenv("POOLCLIENT_POWER__DUTTY", "7")
    (tmp_path / "token").write_text("key")
    async with staged() as stage:
        access = f'listen = {stage.port}\ntoken_file = "token"'
        (file := tmp_path / "miner.toml").write_text(text.replace("ACCESS", access))
        for command in (pause, status, dashboard, resume):
            code, printed = await run(command, "-c", file)
            assert code == 0, printed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("schedule = 9-5", "is not valid TOML"),
        ('[http]\nlisten = "a:b"', "http.listen: "),
        ("[http]\nlisen = 1", "did you mean 'http.listen'"),
        ("[htp]\nlisten = 1", "htp: unknown setting"),
        ("[[pools]]\nlisten = 1", "pools[0].listen: unknown setting"),
        ("http = 1", "'http' must be a table"),
    ],
)
async def test_a_doubtful_address_is_sent_nothing(run, tmp_path, monkeypatch, text, cause):
    monkeypatch.delattr(daemon, "Daemon")
    (file := tmp_path / "miner.toml").write_text(text)
    code, error = await run(pause, "-c", file)
    assert (code, cause in error) == (2, True), error
    assert error.endswith("nothing was sent to the daemon; --http HOST:PORT reaches it without -c")


async def test_a_wrong_name_or_time_is_refused_with_the_cause(run):
    async with staged(admits_owner=True) as stage:
        for flags, cause in {
            ("--for", "soon"): "'soon' is not a duration",
            ("--for", "0m"): "more than 0",
            ("--for", "400d"): "up to 366 days",
            ("--hold", "my desk"): "a name is up to 64 letters",
            ("--hold", "a", "--hold", "b"): "--hold is given twice",
        }.items():
            code, text = await run(pause, "--http", stage.port, *flags)
            assert (code, cause in text) == (2, True), text
        assert stage.snapshot().state == "mining"


@pytest.mark.parametrize(("token", "code"), [("", 403), ("key", 401)])
async def test_everyone_else_is_refused(token, code, run, monkeypatch, tmp_path):
    async with staged(admits_owner=True, http={"token": token}) as stage:
        for headers in ({}, {"Authorization": "Bearer "}, {"Authorization": "Bearer guess"}):
            assert (await stage.ask("POST", "/api/v1/pause", headers=headers))[0] == code
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
        search = f"could be read in {tmp_path / 'poolclient' / 'tokens'}"
        result, text = await run(pause, "--http", stage.port)
        assert (result, text.startswith("not paused"), "own user" in text) == (1, True, True)
        assert search in text
        assert stage.snapshot().state == "mining"
        _, text = await run(dashboard, "--http", stage.port)
        assert text.startswith(f"http://127.0.0.1:{stage.port}/\nThis link has no token")
        assert search in text


async def test_a_configured_token_serves_in_commands_and_in_the_link(run, tmp_path):
    async with staged(http={"token": "a&b c"}) as stage:
        (file := tmp_path / "miner.toml").write_text(
            f'[http]\nlisten = {stage.port}\ntoken = "a&b c"'
        )
        assert (await run(pause, "-c", file))[0] == 0
        link = f"http://127.0.0.1:{stage.port}/#token=a%26b%20c\n"
        assert await run(dashboard, "-c", file) == (0, link)


async def test_the_links_token_controls_the_daemon_until_it_stops_and_is_never_logged(run, caplog):
    caplog.set_level(logging.DEBUG)
    async with staged(admits_owner=True, http=NO_TOKEN) as stage:
        _, link = await run(dashboard, "--http", stage.port)
        page, token = link.strip().split("#token=")
        headers = {"Authorization": f"Bearer {token}"}
        assert page == f"http://127.0.0.1:{stage.port}/"
        assert (await stage.ask("POST", "/api/v1/access", headers=headers))[0] == 200
    async with staged(admits_owner=True, http=NO_TOKEN) as stage:
        assert (await stage.ask("POST", "/api/v1/access", headers=headers))[0] == 403
    assert token not in caplog.text


async def test_the_owners_pause_outlasts_a_restart_that_also_drops_the_token(run):
    async with staged(admits_owner=True) as stage:
        await run(pause, "--http", stage.port)
    async with staged(admits_owner=True, http=NO_TOKEN) as stage:
        assert stage.snapshot().pause_reasons == ["operator"]


async def test_the_file_follows_the_address_and_goes_with_the_daemon(run, state_folder):
    async with staged(admits_owner=True, http=NO_TOKEN) as stage:
        (stage.port,) = free_ports(1)
        await stage.use(http=NO_TOKEN)
        assert len(token_files(state_folder)) == 1
        assert (await run(pause, "--http", f"localhost:{stage.port}"))[0] == 0
    assert token_files(state_folder) == []


@linux_only("Windows has access lists in place of modes, and few users may make links")
async def test_the_file_is_private_and_is_not_written_through_a_link(state_folder, tmp_path):
    async with staged(admits_owner=True) as stage:
        (file,) = token_files(state_folder)
        await stage.use(http={"listen": "off"})
        file.symlink_to(tmp_path / "elsewhere")
        await stage.use()
        assert stat.filemode(file.lstat().st_mode) == "-rw-------"
        assert not (tmp_path / "elsewhere").exists()


async def test_a_folder_that_cannot_be_written_costs_only_a_warning(state_folder, caplog):
    state_folder.write_text("a file, where a folder should be")
    async with staged(admits_owner=True) as stage:
        assert (await stage.order("pause"))[0] == 200
    assert "need an http.token" in caplog.text


async def test_a_token_is_not_sent_to_another_program_even_one_that_relays_the_proof(
    run, state_folder
):
    async def relay(request):
        heard.append(str(request.headers))
        url = f"http://127.0.0.1:{stage.port}/healthz"
        challenge = {"Poolclient-Challenge": request.headers.get("Poolclient-Challenge", "-")}
        async with aiohttp.request("HEAD", url, headers=challenge) as reply:
            proof = {"Poolclient-Proof": reply.headers["Poolclient-Proof"]}
        return web.Response(status=404, headers=proof)

    heard = []
    async with staged(admits_owner=True) as stage, test_utils.RawTestServer(relay) as other:
        (file,) = token_files(state_folder)
        content = json.loads(file.read_text())
        content["address"]["port"] = other.port
        file.with_name("stale.json").write_text(json.dumps(content))
        file.with_name("damaged.json").write_bytes(b"\xff{")
        assert (await run(pause, "--http", other.port))[0] == 1
        assert (await run(pause, "--http", stage.port))[0] == 0
    assert "Poolclient-Challenge" in heard[0]
    assert len(heard) == 2
    assert content["token"] not in str(heard)


async def test_a_daemon_that_has_no_holds_is_sent_only_plain_pauses(run):
    async def older(request):
        if request.method == "POST":
            posted.append(await request.json())
        return web.Response(text=old)

    posted, old = [], scene_of().statistics.snapshot("old", 0).model_dump_json(exclude={"holds"})
    async with test_utils.RawTestServer(older) as server:
        for command, flags in [(pause, ("--for", "1h")), (resume, ("--hold", "desk"))]:
            code, text = await run(command, "--http", server.port, *flags)
            assert (code, "an older poolclient" in text) == (1, True)
        assert (await run(pause, "--http", server.port))[0] == 0
    assert posted == [{}]


async def test_with_no_flags_it_is_the_daemon_at_the_default_address_or_else_the_only_one(
    run, monkeypatch
):
    def move_default_to(port):
        monkeypatch.setattr(daemon, "daemon_address", lambda http: Address("127.0.0.1", port))

    move_default_to(*free_ports(1))
    async with staged(admits_owner=True, http=NO_TOKEN, name="one") as one:
        await run(pause)
        assert one.limits.paused
        async with staged(admits_owner=True, http=NO_TOKEN, name="two") as two:
            code, text = await run(pause)
            assert (code, f":{one.port}" in text, f":{two.port}" in text) == (2, True, True)
            assert not two.limits.paused
            move_default_to(two.port)
            await run(pause)
            assert two.limits.paused


async def test_a_real_daemon_is_held_through_a_crash_and_its_twin_is_not(programs, run):
    async def start(port):
        flags = "--http", port, "--device", "cpu", "--threads", 1
        return await programs.mine(f"127.0.0.1:{nobody}", *flags, algorithm="sha256d")

    port, nobody = free_ports(2)
    first = await start(port)
    await first.status()
    assert (await programs.run("pause", "--http", port, "--hold", "desk", "--for", "1h")).code == 0
    first.process.kill()
    await first.ended()
    assert "no daemon answers" in (await run(resume, "--http", port))[1]

    again = await start(port)
    (hold,) = (await again.status())["holds"]
    assert (hold["name"], round(hold["held_for"] + hold["seconds_left"])) == ("desk", 3600)
    twin = await start(0)
    assert (await twin.status())["holds"] == []
    assert "is not paused" in (await run(resume, "--http", port, "--hold", "desk"))[1]
    assert [await again.stop(), await twin.stop()] == [0, 0]
