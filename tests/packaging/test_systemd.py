import argparse
import asyncio
import re
import sys

import pytest

from poolclient.cli import sample
from poolclient.settings.load import load_settings
from tests.packaging import ROOT, output_of
from tests.systems import linux_only

FOLDER = ROOT / "systemd"
DAEMONS = ["poolclient.service", "poolclient@.service"]


def directives(unit):
    return re.findall(r"(?m)^[^#\n].*", (FOLDER / unit).read_text())


@pytest.fixture
def printed(monkeypatch, capsys):
    """Return a function that runs `poolclient sample` as the given program, for what it prints."""

    async def run(name, program):
        monkeypatch.setattr(sys, "argv", [str(program)])
        monkeypatch.setattr(sample, "start_logging", lambda **how: None)
        assert await sample.main(argparse.Namespace(file=name), asyncio.Event()) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.slow
async def test_systemd_finds_nothing_wrong_with_the_printed_units(tmp_path, printed):
    (folder := tmp_path / "50% of a name").mkdir()
    (folder / "poolclient").touch(0o755)  # systemd checks that the program exists.
    units = {name: tmp_path / file for name, file in sample.FILES.items() if "unit" in name}
    for name, path in units.items():
        path.write_text(await printed(name, folder / "poolclient"))
    assert not output_of("systemd-analyze", "verify", "--recursive-errors=no", *units.values())


@linux_only("systemd")
async def test_a_unit_names_the_real_program_and_not_a_link_to_it(tmp_path, printed):
    (link := tmp_path / "poolclient").symlink_to("/opt/tools/poolclient/bin/poolclient")
    assert "\nExecStart=/opt/tools/poolclient/bin/poolclient run " in await printed("unit", link)
    as_a_module = await printed("instance-unit", "poolclient/__main__.py")
    assert f"\nExecStart={sys.executable} -m poolclient run " in as_a_module


@linux_only("systemd")
async def test_a_program_that_the_sandbox_would_hide_gets_a_warning(printed, caplog):
    await printed("unit", "/home/me/bin/poolclient")
    assert "its sandbox hides /home/me/bin/poolclient;" in caplog.text


async def test_every_file_can_be_printed_and_the_settings_are_printed_as_they_are(printed):
    assert set(sample.FILES.values()) == {path.name for path in FOLDER.iterdir()}
    assert await printed("settings", "poolclient") == (FOLDER / "poolclient.toml").read_text()


@pytest.mark.parametrize("unit", DAEMONS)
@pytest.mark.slow
def test_the_exposure_is_3_at_most(unit):
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=30", FOLDER / unit)


def test_the_template_differs_only_by_its_instance():
    pairs = zip(*map(directives, DAEMONS), strict=True)
    assert [template for plain, template in pairs if plain != template] == [
        "Description=poolclient mining daemon (%i)",
        "ExecStart=poolclient run --config /etc/poolclient/%i.toml --name %i",
    ]


def test_the_sample_settings_load_and_open_nothing():
    settings = load_settings(FOLDER / "poolclient.toml", {}, {})
    assert [pool.url.address.host for pool in settings.resolve_pools()] == ["pool.example"]
    assert settings.http.listen.host == "127.0.0.1"
    assert settings.http.read_token() is None


def test_the_sample_settings_load_with_every_example_on(tmp_path, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    for name in ("pool", "token", "mqtt"):
        (tmp_path / f"secret_{name}").write_text(f"the {name}\n")
    file = tmp_path / "poolclient.toml"
    file.write_text(re.sub(r"(?m)^#(?=\S)", "", (FOLDER / file.name).read_text()))

    settings = load_settings(file, {"CREDENTIALS_DIRECTORY": str(tmp_path)}, {})
    assert [pool.password for pool in settings.resolve_pools()] == ["the pool", "x"]
    assert settings.http.read_token() == "the token"
    assert settings.mqtt.password_file == tmp_path / "secret_mqtt"
