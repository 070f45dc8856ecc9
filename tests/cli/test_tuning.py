"""Tests `bench`, `tune` and tuning parameters given by hand, as users run them."""

import json

import pytest

from poolclient.cli.arguments import Parser
from poolclient.model.errors import UsageError

CPU = ("--threads", 1, "--device", "cpu")
SUBJECT = ("-a", "sha256d", *CPU, "--seconds", 0.1)
FALLBACK = "trying without what is stored in"


def parameters(text):
    (parser := Parser()).add_tuning()
    return parser.parse(["--tuning", text]).tuning[0]


@pytest.mark.parametrize("text", ["gap=2,group=64", "gap = 2, Group= 64", "GAP=2 group=64,gap=2,"])
def test_settings_are_read_as_people_type_them(text):
    assert parameters(text) == {"gap": "2", "group": "64"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("lane=8", "unknown key 'lane' .did you mean 'lanes'"),
        ("lanes 8", "'lanes' is not KEY=VALUE"),
        ("lanes=4,lanes=8", "lanes is given as both 4 and 8"),
    ],
)
def test_a_mistake_in_them_is_named(text, complaint):
    with pytest.raises(UsageError, match=complaint):
        parameters(text)


async def test_a_key_that_the_search_has_not_got_is_named(programs):
    result = await programs.run("bench", *SUBJECT, "--tuning", "gap=2,rounds=32")
    assert result.code == 0
    assert "sha256d ignores tuning gap; it takes lanes, rounds" in result.err


async def test_what_tune_stores_is_used_and_dropped_if_it_cannot_work(programs, state_folder):
    assert (await programs.run("tune", *SUBJECT, "--tuning", "lanes=4,group=1,rounds=1")).code == 0
    (file,) = (state_folder / "tuning").iterdir()
    assert json.loads(file.read_text())["settings"] == {"lanes": 4, "rounds": 1}
    for lanes, is_used in ((4, True), (3, False)):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"settings": {"lanes": lanes}}))
        result = await programs.run("bench", *SUBJECT, "--json")
        assert (json.loads(result.out)[0]["settings"]["lanes"] == lanes) == is_used
        assert (FALLBACK in result.err) != is_used

    pool = await programs.start("pool", "-a", "sha256d", "--listen", "127.0.0.1:0")
    address = (await pool.logs(r"127\.0\.0\.1:\d+"))[0]
    check = ("check", "-a", "sha256d", *CPU, "-o", address, "-u", "me")
    result = await programs.run(*check)
    assert (result.code, f"not 3; {FALLBACK} {file}" in result.err) == (0, True)
    assert (await programs.run(*check, "--tuning", "lanes=5")).code == 1

    result = await programs.run("bench", *SUBJECT, "--tuning", "lanes=3,stored=false")
    assert (result.code, "tuning.lanes must be" in result.err) == (2, True)


async def test_tune_does_not_search_for_what_it_could_not_store(programs, state_folder):
    state_folder.mkdir(parents=True, exist_ok=True)
    (state_folder / "tuning").touch()
    result = await programs.run("tune", *SUBJECT)
    assert (result.code, "cannot write in" in result.err) == (1, True)
    assert "H/s" not in result.err


async def test_a_stopped_bench_gives_the_rates_that_it_has(programs):
    bench = await programs.start("bench", *CPU, "--seconds", 0.5, "--json")
    await bench.logs(r"scrypt: [\d.]+ k?H/s")
    assert await bench.stop() == 0
    assert "stopped early" in bench.err
    assert json.loads(bench.out)[0]["algorithm"] == "scrypt"
