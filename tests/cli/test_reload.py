import asyncio
import contextlib

import pytest
from aiohttp import test_utils, web

from poolclient.cli import reload, run
from poolclient.cli.arguments import Parser
from poolclient.cli.daemon import daemon_address
from poolclient.engine.reloads import ReloadResult
from poolclient.model.errors import FatalError
from poolclient.outputs import http, routes
from poolclient.settings.schema import HttpSettings
from poolclient.tasks import end_all
from tests.outputs.stage import staged
from tests.programs import free_ports


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("POOLCLIENT_HTTP__TOKEN", "key")


async def ask(port, *flags):
    """Run the command, and return its exit status and its error."""
    reload.add_arguments(parser := Parser())
    try:
        return await reload.main(parser.parse(["--http", str(port), *flags]), asyncio.Event()), ""
    except FatalError as error:
        return error.exit_status, str(error)


@contextlib.asynccontextmanager
async def daemon_whose_reload_gives(result, **sections):
    async def carry_out():
        return result

    async with staged(**sections) as stage:
        serving = asyncio.create_task(stage.reloads.serve(carry_out))
        yield stage
        await end_all([serving])


async def test_a_reload_that_was_taken_names_what_changed(capsys):
    async with daemon_whose_reload_gives(ReloadResult(None, ("pools", "power"))) as stage:
        assert await ask(stage.port) == (0, "")
        code, answer = await stage.order("reload")
        _, status = await stage.ask("GET", "/api/v1/status")
    assert (code, answer) == (200, status | {"changed": ["pools", "power"]})
    assert "'rig' reloaded its settings; changed: pools, power\n" in capsys.readouterr().out


async def test_settings_that_were_refused_give_409_and_exit_2_with_the_cause(capsys):
    async with daemon_whose_reload_gives(ReloadResult("no pool\x1b[2J")) as stage:
        why = r"not reloaded, so nothing has changed: no pool\x1b[2J"
        assert await stage.order("reload") == (409, why + "\n")
        assert await ask(stage.port) == (2, why)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("daemons_token", "advice"),
    [("", "until http.token is set"), ("old", "the token that the daemon has now")],
)
async def test_without_the_daemons_token_it_says_what_to_do(daemons_token, advice):
    async with daemon_whose_reload_gives(
        ReloadResult(None), http={"token": daemons_token}
    ) as stage:
        code, error = await ask(stage.port)
    assert (code, error.startswith("not reloaded"), advice in error) == (1, True, True)


async def test_a_reload_that_takes_long_is_no_success(monkeypatch):
    assert routes.RELOAD_SECONDS < http.IDLE_SECONDS
    monkeypatch.setattr(routes, "RELOAD_SECONDS", 0)
    async with staged() as stage:
        assert (await stage.order("reload"))[0] == 504
        code, error = await ask(stage.port)
    assert (code, "the reload goes on" in error) == (1, True)


async def test_the_description_has_the_answer_and_each_failure():
    async with staged() as stage:
        _, description = await stage.ask("GET", "/api/v1/openapi.json")
    route = description["paths"]["/api/v1/reload"]["post"]
    assert {"200", "401", "403", "409", "504"} <= set(route["responses"])
    schema = route["responses"]["200"]["content"]["application/json"]["schema"]["$ref"]
    fields = description["components"]["schemas"][schema.rpartition("/")[2]]["required"]
    assert {"changed", "state"} <= set(fields)


@pytest.mark.parametrize(
    ("status", "complaint"),
    [(200, "is not poolclient"), (404, "an older poolclient"), (None, "no answer came")],
)
async def test_no_other_answer_counts_as_success(status, complaint):
    async def answer(request):
        if status is None:
            request.transport.abort()
        return web.Response(status=status or 200, text="{}")

    async with test_utils.RawTestServer(answer) as server:
        code, error = await ask(server.port)
    assert (code, complaint in error) == (1, True)


async def test_being_stopped_before_the_answer_is_no_success():
    async def stop_the_command(request):
        asking.cancel()
        return web.Response()

    async with test_utils.RawTestServer(stop_the_command) as server:
        code, error = await (asking := asyncio.create_task(ask(server.port)))
    assert (code, "stopped before the answer" in error) == (1, True)


async def test_with_no_daemon_it_says_so():
    code, error = await ask(*free_ports(1))
    assert (code, "no daemon answers" in error) == (1, True)


@pytest.mark.parametrize(("listen", "used"), [("0.0.0.0:9", "127.0.0.1:9"), ("[::]:9", "[::1]:9")])
def test_a_daemon_on_every_interface_is_sought_at_loopback(listen, used):
    assert str(daemon_address(HttpSettings(listen=listen))) == used


def test_the_names_of_new_commands_are_still_ordinary_values_for_run():
    run.add_arguments(parser := Parser())
    options, stray = parser.parse_known_args(["-u", "report", "-p", "reload", "--log", "report"])
    assert ([flag.value for flag in options.pool_flags], stray) == (["report", "reload"], [])


async def test_a_real_daemon_takes_good_settings_and_refuses_bad_ones(programs, tmp_path):
    def write(port, more=""):
        pool = f'[[pools]]\nurl = "127.0.0.1:{nobody}"\nuser = "me"\npassword = "hunter2"'
        file.write_text(f'algorithm = "sha256d"\nhttp.listen = {port}\n{more}\n{pool}')

    file, (first, second, nobody) = tmp_path / "settings.toml", free_ports(3)
    write(first)
    miner = await programs.start("-c", file, "--device", "cpu", "--threads", 1)
    await miner.status()

    write(first, 'name = "attic"\npower.duty = 7')
    code, error = await ask(first, "-c", str(file))
    assert (code, "settings.toml: power.duty" in error, "hunter2" in error) == (2, True, False)
    assert "reload_failed" in [problem["kind"] for problem in (await miner.status())["problems"]]
    assert (await miner.status())["name"] == "default"

    write(second, 'name = "attic"')
    moved = await programs.run("reload", "-c", file, "--http", first)
    assert moved.code == 0
    assert "'attic' reloaded its settings; changed: name, http" in moved.out
    assert await asyncio.gather(*(ask(second) for _ in range(5))) == [(0, "")] * 5
    assert await miner.stop() == 0
