import json

import pytest

from poolclient.algorithms.family import Family
from poolclient.devices import tuning
from poolclient.engine.measure import Measurement
from poolclient.engine.tuner import tune
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError
from poolclient.settings.tuning import TuningSettings
from tests.builders import SCRYPT, SHA256D

CARD = DeviceInfo(0, "gpu", "Card", "Driver 1", 40, 2**33)
PARAMETERS = {"group": (32, 64, 128, 256), "gap": (1, 2)}
VERSION_1 = """{
  "version": 1,
  "device": "Card",
  "driver": "Driver 1",
  "kernels": "0123456789abcdef",
  "algorithm": "scrypt",
  "settings": {"gap": 2, "group": 64},
  "hashrate": 1000.0
}"""


async def tuned(rate_of, **held):
    """Run the tuner on made-up rates. A negative rate means that the hashes were wrong."""

    async def trial(settings):
        now = {key: settings.get(key, values[0]) for key, values in PARAMETERS.items()}
        parameters = {
            key: (now[key], *(v for v in PARAMETERS[key] if v != now[key])) for key in now
        }
        rate = rate_of(**now)
        return Measurement("a", "d", 0, abs(rate), 1, 9, rate < 0, parameters=parameters)

    return await tune(trial, held, lambda fraction: None)


async def test_the_fastest_wins_unless_it_hashes_wrongly_or_crashes(caplog):
    def rate_of(group, gap):
        if group == 256:
            raise FatalError("it crashed")
        return {32: 100, 64: 110, 128: -500}[group] * gap

    verdict = await tuned(rate_of)
    assert verdict.settings == {"group": 64, "gap": 2}
    assert (verdict.default.hashrate, verdict.best.hashrate) == (100, 220)
    assert caplog.text.count("rejected") == 2


async def test_held_settings_stay_with_the_winner_that_was_measured_under_them():
    verdict = await tuned(lambda group, gap: 100 + 50 * (group == 64 * gap) - gap, gap=2, lanes=4)
    assert verdict.settings == {"gap": 2, "group": 128}
    assert (verdict.default.hashrate, verdict.best.hashrate) == (98, 148)
    assert (await tuned(lambda group, gap: 100, gap=2)).settings == {"gap": 2}


async def test_a_lucky_trial_is_not_believed():
    luck = [130]
    verdict = await tuned(lambda group, gap: luck.pop() if group == 64 and luck else 100)
    assert (verdict.settings, luck) == ({}, [])


async def test_defaults_that_hash_wrongly_are_an_error():
    with pytest.raises(FatalError, match="wrong on the host"):
        await tuned(lambda group, gap: -1)


@pytest.fixture
def stored(state_folder, monkeypatch):
    monkeypatch.setattr(Family, "kernel_edition", "0123456789abcdef")
    tuning.store(CARD, SCRYPT, {"gap": 2, "group": 64}, 1000)
    (file,) = (state_folder / "tuning").iterdir()
    return file


def settings(device=CARD, algorithm=SCRYPT, **by_hand):
    return tuning.Tuning(device, TuningSettings(**by_hand)).settings_for(algorithm)


def test_it_is_stored_as_version_1_and_what_is_given_by_hand_goes_over_it(stored):
    assert json.loads(stored.read_text()) == json.loads(VERSION_1)
    assert stored.name == "scrypt-cb769297d758.json"
    assert settings(gap=3) == {"gap": 3, "group": 64}
    assert settings(stored=False) == {}


def test_it_counts_only_for_its_device_driver_kernels_and_algorithm(stored, monkeypatch):
    assert settings(DeviceInfo(5, "gpu", "Card", "Driver 1", 40, 2**33)) != {}
    assert settings(DeviceInfo(0, "gpu", "Card", "Driver 1", 40, 2**33, board="Board")) != {}
    assert settings(DeviceInfo(0, "gpu", "Other", "Driver 1", 40, 2**33)) == {}
    assert settings(DeviceInfo(0, "gpu", "Card", "Driver 2", 40, 2**33)) == {}
    assert settings(algorithm=SHA256D) == {}
    monkeypatch.setattr(Family, "kernel_edition", "later")
    assert settings() == {}


def test_a_damaged_file_costs_a_warning(stored, caplog):
    stored.write_text(VERSION_1[:50])
    assert settings(gap=3) == {"gap": 3}
    assert "is damaged" in caplog.text
