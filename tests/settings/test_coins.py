import asyncio
import json

import pytest

from poolclient.algorithms import COINS, parse_algorithm, parse_coin
from poolclient.algorithms.scrypt_chacha import Schedule
from poolclient.cli import bench, coins, demo, report
from poolclient.cli.arguments import Parser, settings_from
from poolclient.model.errors import UsageError
from poolclient.settings.load import load_settings
from tests.settings.lines import pools_of

POOL = "-o a:1 -u me"


def algorithms_of(line):
    return [pool.algorithm.name for pool in pools_of(line)]


def options_of(command, line):
    command.add_arguments(parser := Parser())
    return parser.parse(line.split())


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [
        ("litecoin", "scrypt"),
        ("LTC", "scrypt"),
        ("conceal", "cn/gpu"),
        ("\uff32\uff36\uff2e", "kawpow"),
        ("rvn", "kawpow"),
        (" Ravencoin (RVN) ", "kawpow"),
        ("Ethereum Classic", "etchash"),
        ("ethereum_classic", "etchash"),
        ("$ERG", "autolykos2"),
        ("ETHW", "ethash"),
        ("Zano", "progpowz"),
    ],
)
def test_a_coin_names_its_algorithm_by_ticker_or_by_name(name, algorithm):
    assert algorithms_of(f"--coin '{name}' {POOL}") == [algorithm]
    assert parse_algorithm(name).name == algorithm


def test_each_name_in_the_table_belongs_to_one_coin():
    for coin in COINS:
        for name in (coin.name, coin.ticker, *coin.aliases):
            assert parse_coin(name) is coin
            assert parse_algorithm(name).name == coin.algorithm


def test_a_coin_brings_its_chains_parameters_which_flags_may_replace():
    (own,) = pools_of(f"--coin ultracoin --nfactor-max 20 {POOL}")
    (replaced,) = pools_of(f"--coin ultracoin --nfactor-start 5 {POOL}")
    assert own.algorithm.schedule == Schedule(1388361600, 4, 20)
    assert replaced.algorithm.schedule == Schedule(5, 4, 30)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--coin monero", "--coin: 'monero' cannot be mined: .*RandomX"),
        ("--coin XMR -a cn/r", "cannot be mined: .*RandomX"),
        ("--coin Ethereum", "no proof of work since September 2022"),
        ("--coin 'Ethereum (ETH)'", "no proof of work since September 2022"),
        ("--coin kaspa", "its proof of work is kHeavyHash"),
        ("-a zcash", "its proof of work is Equihash"),
        ("--coin SOL", "it has no proof of work"),
        ("--coin digibyte", "has several algorithms; name one of them with -a"),
        ("--coin ravncoin", r"unknown coin 'ravncoin' \(did you mean 'ravencoin'\?\)"),
        ("--coin rvx", "unknown coin 'rvx'; see 'poolclient coins'"),
        ("--coin ''", "unknown coin ''"),
        ("--coin kawpow", "is an algorithm and not a coin; write -a kawpow"),
        ("--coin etc+zil", "is dual mining.*write etc alone"),
        ("--coin etc -a ethash", "--coin means etchash.*but --algorithm means ethash"),
        ("--coin rvn --coin etc", "give one coin, or one for each -o"),
        ("-c ETC", "for the coin, write --coin ETC"),
        ("--coin", "--coin needs a name from 'poolclient coins'"),
    ],
)
def test_a_coin_that_cannot_be_mined_or_read_is_refused_with_the_cause(flags, cause):
    with pytest.raises(UsageError, match=cause):
        pools_of(f"{flags} {POOL}")


def test_an_unknown_coin_beside_an_algorithm_is_only_a_hint(caplog):
    assert algorithms_of(f"-a kawpow --coin newcoin {POOL}") == ["kawpow"]
    (warning,) = caplog.messages
    assert warning.startswith("--coin is ignored, since --algorithm decides: unknown coin")


def test_each_pool_may_have_a_coin_of_its_own():
    assert algorithms_of("--coin rvn -o a:1 --coin erg -o b:2 -u me") == ["kawpow", "autolykos2"]


def test_a_coin_and_an_algorithm_override_each_other_from_layer_to_layer(tmp_path):
    path = tmp_path / "rig.toml"
    pools = '[[pools]]\nurl = "a:1"\nuser = "me"\n[[pools]]\nurl = "b:1"\nuser = "me"\ncoin = "etc"'
    path.write_text(f'coin = "rvn"\n{pools}')
    assert algorithms_of(f"-c {path}") == ["kawpow", "etchash"]
    assert algorithms_of(f"-c {path} -a scrypt") == ["scrypt", "etchash"]
    path.write_text(f'algorithm = "scrypt"\n{pools}')
    assert load_settings(path, {"POOLCLIENT_COIN": "erg"}, {}).algorithm.name == "autolykos2"


@pytest.mark.parametrize(
    ("top", "own", "flags", "meant"),
    [
        ({}, {"algo": None, "coin": "conceal"}, "", "cn/gpu"),
        ({"coin": "RVN"}, {}, "", "kawpow"),
        ({}, {"coin": "monero"}, "-a cn/r", "cn/r"),
        ({}, {"algo": "cn/r", "coin": "monero"}, "", "cn/r"),
        ({"algo": "cn/0"}, {"coin": "conceal"}, "", "cn/0"),
        ({"coin": "monero"}, {"algo": "cn/r"}, "", "cn/r"),
    ],
)
def test_another_miners_coin_counts_unless_an_algorithm_is_named(tmp_path, top, own, flags, meant):
    path = tmp_path / "config.json"
    path.write_text(json.dumps({**top, "pools": [{"url": "a:1", "user": "me", **own}]}))
    assert algorithms_of(f"-c {path} {flags}") == [meant]


def test_an_algorithm_flag_overrides_the_coins_of_another_miners_pools(tmp_path):
    listed = [{"url": "a:1", "user": "me", "coin": coin} for coin in ("monero", "conceal", None)]
    (path := tmp_path / "config.json").write_text(json.dumps({"pools": listed}))
    assert algorithms_of(f"-c {path} -a cn/r") == ["cn/r"] * 3


def test_the_other_commands_take_a_coin_too():
    for line, algorithm in {"": "scrypt", "--coin btc": "sha256d"}.items():
        assert settings_from(options_of(demo, line)).algorithm.name == algorithm
    (measured,) = bench.algorithms_of(settings_from(options_of(bench, "--coin neurai")), None)
    assert measured.label == "kawpow at epoch 86"
    asked = options_of(report, "--coin ltc -a sha256d")
    assert {each.name for each in report._asked_for(asked)} == {"scrypt", "sha256d"}


async def test_the_command_lists_them_as_a_table_and_as_json(capsys):
    await coins.main(options_of(coins, ""), asyncio.Event())
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    await coins.main(options_of(coins, "--json"), asyncio.Event())
    listed = json.loads(capsys.readouterr().out)
    assert ["Ergo", "ERG", "autolykos2"] in rows
    ergo = {"name": "Ergo", "ticker": "ERG", "aliases": [], "algorithm": "autolykos2", "note": ""}
    assert ergo in listed
    assert len(listed) == len(rows) - 1 == len(COINS)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("cryptonight-xhv", "cn-heavy/xhv"),
        ("cryptonight-tlo", "cn-pico/tlo"),
        ("cryptonight-saber", "cn-heavy/tube"),
        ("cryptonight_upx", "cn/upx2"),
        ("cryptonight_v8_reversewaltz", "cn/rwz"),
        ("cnv8_half", "cn/half"),
        ("cnv8_dbl", "cn/double"),
        ("cnv8_trtl", "cn-pico"),
        ("sha224", "bismuth"),
        ("yacoin:12", "scrypt-chacha:12"),
    ],
)
def test_the_names_that_hiveos_and_other_miners_give_algorithms(theirs, ours):
    assert parse_algorithm(theirs).name == ours
