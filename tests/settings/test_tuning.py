"""Tests tuning parameters that are given for the whole rig, for a device or for an algorithm."""

import re

import pytest

from poolclient.algorithms import parse_algorithm
from poolclient.cli.arguments import Parser, settings_from
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import UsageError

DEVICES = [DeviceInfo(n, kind, "x", "y", 1, 1) for n, kind in enumerate(["gpu", "gpu", "cpu"])]


@pytest.fixture
def load(tmp_path):
    def load(toml="", flags="", **variables):
        (tmp_path / "miner.toml").write_text(toml)
        parser = Parser(prog="poolclient")
        parser.add_config()
        parser.add_tuning()
        options = parser.parse(["-c", str(tmp_path / "miner.toml"), *flags.split()])
        environment = {f"POOLCLIENT_{name}": value for name, value in variables.items()}
        return settings_from(options, environment=environment).tuning

    return load


def chosen(tuning, key="gap", algorithm="scrypt"):
    """Return the value that one key has on each of the three devices."""
    return [getattr(tuning.choose(device, parse_algorithm(algorithm)), key) for device in DEVICES]


@pytest.mark.parametrize(
    "source",
    [
        {"toml": '[[tuning]]\ndevices = [0]\nalgorithm = "scrypt"\ngap = 2'},
        {"TUNING__0__DEVICES": "0", "TUNING__0__ALGORITHM": "scrypt", "TUNING__0__GAP": "2"},
        {"flags": "--tuning devices=0,algorithm=scrypt,gap=2"},
    ],
    ids=["file", "variables", "flag"],
)
def test_a_rule_applies_only_to_its_device_and_algorithm(load, source):
    tuning = load(**source)
    assert chosen(tuning) == [2, None, None]
    assert chosen(tuning, algorithm="scrypt:2048") == [None, None, None]


def test_a_plain_tuning_table_applies_to_every_device_and_algorithm(load):
    tuning = load("[tuning]\ngap = 2\nstored = false", "--tuning group=64", TUNING__LANES="8")
    for device in DEVICES:
        rule = tuning.choose(device, parse_algorithm("sha256d"))
        assert (rule.parameters, rule.stored) == ({"gap": 2, "group": 64, "lanes": 8}, False)


@pytest.mark.parametrize("order", [list, reversed])
def test_the_more_specific_rule_wins_in_any_order(load, order):
    rules = [
        "gap = 1\ngroup = 64",
        'algorithm = "scrypt"\ngap = 2',
        'devices = "gpu"\ngap = 3',
        'devices = 0\nalgorithm = "scrypt"\ngap = 4',
    ]
    tuning = load("".join(f"[[tuning]]\n{rule}\n" for rule in order(rules)))
    assert chosen(tuning) == [4, 3, 2]
    assert chosen(tuning, algorithm="sha256d") == [3, 3, 1]
    assert chosen(tuning, "group") == [64, 64, 64]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_rule_for_one_nfactor_wins_over_a_rule_for_all(load, order):
    rules = ["--tuning algorithm=scrypt-chacha,gap=2", "--tuning algorithm=scrypt-chacha:14,gap=8"]
    tuning = load(flags=" ".join(order(rules)))
    assert chosen(tuning, algorithm="scrypt-chacha:14") == [8, 8, 8]
    assert chosen(tuning, algorithm="scrypt-chacha:10") == [2, 2, 2]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_rule_for_a_device_number_wins_over_a_rule_for_its_kind(load, order):
    rules = ["--tuning devices=gpu,gap=2", "--tuning devices=1,gap=8"]
    assert chosen(load(flags=" ".join(order(rules)))) == [2, 8, None]


def test_a_flag_wins_over_an_equally_specific_rule_in_the_file(load):
    tuning = load("[[tuning]]\ndevices = [0, 1]\ngap = 2", "--tuning devices=1,gap=4")
    assert chosen(tuning) == [2, 4, None]


def test_a_variable_changes_one_key_of_the_files_rule_with_its_number(load):
    assert chosen(load("[[tuning]]\ndevices = 1\ngap = 2", TUNING__0__GAP="4")) == [None, 4, None]


@pytest.mark.parametrize("higher", [{"flags": "--tuning gap=8"}, {"TUNING__GAP": "8"}])
@pytest.mark.parametrize("table", ["[[tuning]]", "[tuning]"])
def test_a_higher_layers_general_key_wins_over_a_lower_layers_rule(load, table, higher):
    tuning = load(f'{table}\ndevices = 0\nalgorithm = "scrypt"\ngap = 2\ngroup = 64', **higher)
    assert chosen(tuning) == [8, 8, 8]
    assert chosen(tuning, "group") == [64, None, None]


def test_variables_for_one_device_leave_the_files_table_to_the_others(load):
    tuning = load("[tuning]\ngap = 2\ngroup = 64", TUNING__DEVICES="1", TUNING__GAP="4")
    assert chosen(tuning) == [2, 4, 2]
    assert chosen(tuning, "group") == [64, 64, 64]


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ({"toml": "[[tuning]]\ngap = 1\n[[tuning]]\ngap = 0"}, "tuning[1].gap: should be greater"),
        ({"toml": "[[tuning]]\ngapp = 1"}, "unknown setting (did you mean 'tuning[0].gap'?)"),
        ({"toml": '[[tuning]]\nalgorithm = "scrpyt"'}, "miner.toml: tuning[0].algorithm: "),
        ({"toml": '[tuning]\ndevices = "first"'}, "miner.toml: tuning.devices: a device is a"),
        ({"toml": "tuning = [2]"}, "'tuning' must be a table"),
        ({"TUNING__7__GAP": "wide"}, "POOLCLIENT_TUNING__7__GAP: should be a valid integer"),
        ({"flags": "--tuning devices=first,gap=2"}, "--tuning devices: a device is a number"),
        ({"flags": "--tuning devices=0,gap=0"}, "--tuning gap: should be greater"),
        ({"flags": "--tuning device=0,gap=2"}, "unknown key 'device' (did you mean 'devices'?)"),
    ],
)
def test_a_bad_rule_is_refused_by_name(load, source, complaint):
    with pytest.raises(UsageError, match=re.escape(complaint)):
        load(**source)


@pytest.mark.parametrize("rule", ["devices=0,2,gap=4", "gap=4,devices=0,2", "devices=[0,2],gap=4"])
def test_one_flag_may_list_several_devices(load, rule):
    assert chosen(load(flags=f"--tuning {rule}")) == [4, None, 4]
