import re
import sys

import pytest

from poolclient.settings.load import load_settings
from tests.packaging import ROOT, output_of

FOLDER = ROOT / "systemd"
DAEMONS = ["poolclient.service", "poolclient@.service"]


def directives(unit):
    return re.findall(r"(?m)^[^#\n].*", (FOLDER / unit).read_text())


@pytest.mark.slow
def test_systemd_finds_nothing_wrong_with_the_units(tmp_path):
    for unit in FOLDER.glob("*.service"):  # systemd checks that the program exists.
        text = unit.read_text().replace("ExecStart=poolclient", f"ExecStart={sys.executable}")
        (tmp_path / unit.name).write_text(text)
    assert not output_of("systemd-analyze", "verify", "--recursive-errors=no", *tmp_path.iterdir())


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
