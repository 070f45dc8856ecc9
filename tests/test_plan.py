"""The log says which pools each device will mine, and names settings that reach no device."""

from dataclasses import replace

from poolclient.plan import log_priorities, warn_of_unmatched
from poolclient.settings.schema import Settings
from tests.builders import CARD

CARDS = [CARD, replace(CARD, number=1)]
POOLS = [
    {"url": "a.example:1", "user": "me", "algorithm": "sha256d"},
    {"url": "b.example:2", "user": "me", "algorithm": "scrypt", "devices": [1]},
]


def test_each_devices_pools_are_listed_in_order(caplog):
    caplog.set_level("INFO")
    log_priorities(Settings(pools=POOLS).resolve_pools(), CARDS)
    assert caplog.messages == [
        "device 0 mines sha256d at a.example:1",
        "device 1 mines sha256d at a.example:1, or else scrypt at b.example:2",
    ]


def test_a_card_that_is_chosen_through_two_drivers_is_named(caplog):
    settings, twin = Settings(pools=POOLS[:1]), replace(CARD, same_as=1)
    warn_of_unmatched(settings, settings.resolve_pools(), [twin])
    warn_of_unmatched(settings, settings.resolve_pools(), [twin, CARDS[1]])
    assert caplog.messages == ["device 0 (d) is the same card as device 1, and both mine"]


def test_a_pool_and_a_tuning_rule_for_a_device_that_is_not_mining_are_named(caplog):
    settings = Settings(pools=POOLS, tuning={"rules": [{"devices": [0, 5], "gap": 2}]})
    warn_of_unmatched(settings, settings.resolve_pools(), [CARD])
    assert caplog.messages == [
        "stratum+tcp://b.example:2 will not be mined, because none of its devices is selected",
        "a tuning rule names device 5, which is not mining",
    ]
