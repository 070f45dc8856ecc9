import asyncio
import json

import pytest

from poolclient.cli import status
from poolclient.cli.arguments import Parser
from poolclient.events import ReloadFinished
from poolclient.tasks import end_all
from tests.outputs.stage import staged
from tests.programs import until


def command(stage, *flags):
    status.add_arguments(parser := Parser())
    return status.main(parser.parse(["--http", str(stage.port), *flags]), asyncio.Event())


async def test_problems_holds_and_the_schedule_follow_the_released_lines(capsys):
    async with staged(schedule="23:00-06:00") as stage:
        await stage.controls.hold("desk", 7200)
        stage.scene.tell(ReloadFinished("bad \x1b[2J key"))
        assert await command(stage) == 0
    lines = capsys.readouterr().out.split("\n\n")[0].splitlines()
    first_words = [line.split()[0] for line in lines]
    assert first_words[:-1] == ["poolclient", "rate", "shares", "power", "the", "hold", "schedule"]
    assert lines[-3] == "hold    desk, for 0 s so far, with 2 h 0 min left"
    assert lines[-2].startswith("schedule 23:00-06:00 (")
    assert first_words[-1] in ("warning", "error")
    assert r"bad \x1b[2J key" in lines[-1]


@pytest.mark.parametrize("flags", [[], ["--json"]])
async def test_watching_into_a_pipe_repeats_the_status_while_the_daemon_answers(
    capfd, monkeypatch, flags
):
    seen = {"out": "", "err": ""}

    def printed(stream):
        for name, text in zip(seen, capfd.readouterr(), strict=True):
            seen[name] += text
        return seen[stream]

    monkeypatch.setattr(status, "REPEAT_SECONDS", 0.01)
    async with staged() as stage:
        watching = asyncio.create_task(command(stage, "--watch", *flags))
        await until(lambda: printed("out").count("second.example") >= 2)
    await until(lambda: "no daemon answers" in printed("err"))
    before = seen["out"]
    await until(lambda: printed("err").count("no daemon answers") >= 2)
    await end_all([watching])
    assert seen["out"] == before
    assert "\x1b" not in before
    if flags:
        assert {json.loads(line)["name"] for line in before.splitlines()} == {"rig"}
