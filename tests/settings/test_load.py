import re
import socket

import pytest

from poolclient.algorithms.scrypt_chacha import Schedule
from poolclient.cli.pool_flags import PoolFlag, pool_settings
from poolclient.model.errors import UsageError
from poolclient.settings.given import Given
from poolclient.settings.load import load_settings
from tests.known import HERE


def pool_flags(pairs):
    return pool_settings([PoolFlag(field, value, f"--{field}") for field, value in pairs])


CLEAN = """\
algorithm = "scrypt"

[[pools]]
url = "first.example:3333"
user = "me"
password = "1234"

[devices]
select = [0, 1]
threads = 2

[log]
protocol_dump = true
"""


@pytest.fixture
def load(tmp_path):
    def load(text=CLEAN, environment=None, flags=None):
        path = tmp_path / "miner.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(path, environment or {}, flags or {})

    return load


def logins(settings):
    return [(p.url.address.host, p.user, p.password) for p in settings.resolve_pools()]


def test_a_file_gives_its_values(load):
    settings = load()
    assert logins(settings) == [("first.example", "me", "1234")]
    assert (settings.devices.select, settings.devices.threads) == ((0, 1), 2)
    assert settings.log.protocol_dump


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("algorithm", "\ufeffalgorithm"),
        ("threads = 2", 'threads = "2"'),
        ("[0, 1]", '["0", "1"]'),
        ("[0, 1]", '"0, 1"'),
        ('"1234"', "1234"),
        ("true", '"yes"'),
        ('"me"', '" me "'),
        ("[[pools]]", "[pools]"),
    ],
)
def test_line_endings_quoting_and_a_bom_do_not_change_the_settings(load, old, new):
    assert load(CLEAN.replace(old, new)) == load()


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("threads", "treads", "devices.treads: unknown setting (did you mean 'devices.threads'?)"),
        ("[devices]", "[tuning.scrypt]", "[tuning] takes settings, and no table inside it"),
        ("[[pools]]", "[[pool]]", "did you mean 'pools'"),
        ("[[pools]]", "", "url: unknown setting (did you mean 'pools[0].url'?)"),
        ("threads = 2", "threads = 0", "devices.threads: should be greater than or equal to 1"),
        ("threads = 2", "threads = true", "devices.threads: must be a number"),
        ('"scrypt"', "scrypt", "line 1, column 13); text needs quotes"),
        ('"scrypt"', "\u201cscrypt\u201d", "curly quotes"),
        ('algorithm = "scrypt"', "```toml", "remove the ``` lines"),
        ("[0, 1]", "0, 1", "a list needs brackets"),
        ("[log]", "[tuning]\n[[tuning]]", "each must begin with [[tuning]]"),
        ('user = "me"', "devices = []", "pools[0].devices: it names no device"),
        ('"1234"', "1234.5", "pools[0].password: must be text in quotes"),
        ('url = "first.example:3333"', "", "pools[0].url is missing"),
        ('password = "1234"', 'password_file = ""', "password_file: must be the name of a file"),
        ("[log]", "[nfactor]\nmin = 9\nmax = 8\n[log]", "min (9) is above max (8)"),
        ('password = "1234"', r'password_file = "C:\Users\me"', "needs single quotes"),
        ('password = "1234"', r'password_file = "keys\new"', "needs single quotes"),
        ("[log]", "[[log]]", "must be a table that begins with [log]"),
        ('user = "me"', 'password_file = "f"', "password or password_file, not both"),
    ],
)
def test_a_wrong_file_names_the_cause_and_never_the_password(load, old, new, complaint):
    with pytest.raises(UsageError, match=re.escape(complaint)) as caught:
        load(CLEAN.replace(old, new))
    assert "1234" not in str(caught.value).rpartition("miner.toml")[2]


def test_a_file_in_another_encoding_or_too_large_is_refused(load):
    with pytest.raises(UsageError, match="not UTF-8"):
        load(CLEAN.encode("utf-16"))
    with pytest.raises(UsageError, match="larger than 1 MiB"):
        load(CLEAN + "#" * 2**20)


def test_flags_override_variables_which_override_the_file(load):
    environment = {"POOLCLIENT_DEVICES__THREADS": "3", "POOLCLIENT_POOLS__0__USER": "env"}
    settings = load(CLEAN, environment, {("devices", "threads"): Given("4", "--threads")})
    assert settings.devices.threads == 4
    assert logins(settings) == [("first.example", "env", "1234")]


def test_a_pool_named_by_flag_never_gets_the_files_password(load):
    flags = pool_flags([("url", "other.example:1"), ("user", "you")])
    assert logins(load(flags=flags)) == [("other.example", "you", "x")]
    secret = {"POOLCLIENT_POOLS__PASSWORD": "kept off the command line"}
    assert load(CLEAN, secret, flags).resolve_pools()[0].password == "kept off the command line"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-u me", [("first.example", "me", "1234")]),
        ("-u a -p q -o A:1", [("A", "a", "q")]),
        ("-o A:1 -o B:1 -u a -p q", [("A", "a", "q"), ("B", "a", "q")]),
        ("-u a -o A:1 -u b -o B:1", [("A", "a", "x"), ("B", "b", "x")]),
        ("-o A:1 -u a -o B:1 -u b -p q", [("A", "a", "x"), ("B", "b", "q")]),
        ("-o A:1 -u a -p q -o b:r@B:1", [("A", "a", "q"), ("B", "b", "r")]),
        ("-o http://A:1 -u a -p q -o b@B:1", [("A", "a", "q"), ("B", "b", "x")]),
        ("-o a:p@A:1 -o b@B:1", [("A", "a", "p"), ("B", "b", "x")]),
    ],
)
def test_each_login_goes_to_its_own_pool(load, line, expected):
    words, fields = line.split(), {"-o": "url", "-u": "user", "-p": "password"}
    flags = pool_flags([(fields[flag], v) for flag, v in zip(words[::2], words[1::2], strict=True)])
    assert logins(load(flags=flags)) == expected


def test_a_password_file_is_found_beside_the_settings(load, tmp_path):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbftwo words\r\n")
    settings = load(CLEAN.replace('password = "1234"', 'password_file = "secret"'))
    assert logins(settings)[0][2] == "two words"
    assert "two words" not in repr(settings.resolve_pools())


def test_a_password_file_by_variable_overrides_the_files_password(load, tmp_path):
    (tmp_path / "secret").write_text("new")
    settings = load(CLEAN, {"POOLCLIENT_POOLS__0__PASSWORD_FILE": str(tmp_path / "secret")})
    assert logins(settings)[0][2] == "new"


def test_the_host_name_is_put_into_the_user(load):
    assert (
        logins(load(CLEAN.replace('"me"', '"me.{hostname}"')))[0][1] == f"me.{socket.gethostname()}"
    )


def test_a_misspelt_variable_is_an_error_but_those_of_kubernetes_are_not(load):
    with pytest.raises(UsageError, match="POOLCLIENT_ALGORITM: unknown setting"):
        load(CLEAN, {"POOLCLIENT_ALGORITM": "scrypt"})
    injected = ("POOLCLIENT_SERVICE_HOST", "POOLCLIENT_PORT", "POOLCLIENT_WEB_PORT_80_TCP_ADDR")
    assert load(CLEAN, dict.fromkeys(injected, "1")) == load()


def test_a_pool_named_by_flag_never_gets_the_login_of_one_named_by_variables(load):
    other = {"POOLCLIENT_POOLS__0__URL": "b:1", "POOLCLIENT_POOLS__0__PASSWORD": "secret"}
    flags = pool_flags([("url", "a:1"), ("user", "you")])
    assert logins(load(CLEAN, other, flags)) == [("a", "you", "x")]


def test_the_error_for_an_incomplete_variable_suggests_the_full_name(load):
    with pytest.raises(UsageError, match="did you mean 'POOLCLIENT_HTTP__LISTEN'"):
        load(CLEAN, {"POOLCLIENT_HTTP": "off"})


def test_the_schedule_and_the_heavy3_file_reach_their_algorithms(load, tmp_path):
    text = f"""
        heavy3_file = "heavy3a.bin"
        nfactor = {{start = "1388361600", max = 12}}
        pools = [
            {{url = "a:1", user = "me", algorithm = "scrypt-chacha"}},
            {{url = "b:1", user = "{"4e" * 28}.attic", algorithm = "bismuth"}},
        ]"""
    chacha, bismuth = load(text).resolve_pools()
    assert chacha.algorithm.schedule == Schedule(1388361600, 4, 12)
    assert bismuth.algorithm.heavy3_file == tmp_path / "heavy3a.bin"
    assert (str(bismuth.url), bismuth.payout, bismuth.user) == (
        "bismuth+tcp://b:1",
        "4e" * 28,
        "attic",
    )


def test_the_manuals_example_loads(load):
    manual = (HERE.parent / "docs" / "configuration.md").read_text()
    assert len(load(re.search("```toml\n(.*?)```", manual, re.DOTALL)[1]).pools) == 2


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('heavy3_file = "~\\u0000"', "not the name of a file"),
        ("log.protocol_dump = 0x" + "f" * 4000, "up to 64 bits"),
        ("devices.select" + ".a" * 1000 + " = 1", "must be text|more than the allowed 1000 parts"),
        ('[http]\nalgorithm = "scrypt"', "goes above the first"),
        ('[[pools]]\nurl = "a:1"\nsuggest_difficulty = "1e-999999999"', "not a positive number"),
        ('[[pools]]\nurl = "a:1"\ndifficulty_multiplier = "1/0"', "not a positive number"),
    ],
    ids=lambda value: value[:20],
)
def test_an_outlandish_value_is_refused_by_name(tmp_path, text, complaint):
    (tmp_path / "file").write_text(text)
    with pytest.raises(UsageError, match=complaint):
        load_settings(tmp_path / "file", {}, {})


@pytest.mark.parametrize("spelling", ['"1/256"', "0.00390625", '"3.90625e-3"'])
def test_a_multiplier_is_exact_however_it_is_written(tmp_path, spelling):
    (tmp_path / "file").write_text(f'[[pools]]\nurl = "a:1"\ndifficulty_multiplier = {spelling}')
    assert load_settings(tmp_path / "file", {}, {}).pools[0].difficulty_multiplier * 256 == 1


def test_a_systemd_credential_is_required_only_by_commands_that_use_pools(
    load, tmp_path, monkeypatch
):
    text = CLEAN + '[http]\nlisten = 4081\ntoken_file = "$CREDENTIALS_DIRECTORY/token"\n'
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    with pytest.raises(UsageError, match=r"token_file: .* is a systemd credential"):
        load(text)
    assert load_settings(tmp_path / "miner.toml", {}, {}, with_pools=False).http.listen.port == 4081
    (tmp_path / "token").write_text("key\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert load(text).http.read_token() == "key"


@pytest.mark.parametrize(
    ("written", "selection"),
    [("[0, 2]", (0, 2)), ("0", (0,)), ('"1, CPU"', (1, "cpu")), ('["gpu"]', ("gpu",))],
)
def test_a_pools_devices_are_read_from_a_list_a_number_or_text(load, written, selection):
    (pool,) = load(CLEAN.replace("[devices]", f"devices = {written}\n[devices]")).resolve_pools()
    assert pool.devices == selection


def test_a_variable_sets_the_devices_of_only_its_own_pool(load):
    text = CLEAN + '[[pools]]\nurl = "b:1"\nuser = "me"\ndevices = [0]'
    pools = load(text, {"POOLCLIENT_POOLS__1__DEVICES": "1,2"}).resolve_pools()
    assert [pool.devices for pool in pools] == [(), (1, 2)]


@pytest.mark.parametrize("word", ["-1", "true", "1.5"])
def test_a_wrong_device_for_a_pool_is_refused_by_name(load, word):
    with pytest.raises(UsageError, match=r"pools\[0\].devices: a device is a number"):
        load(CLEAN.replace("[devices]", f"devices = [{word}]\n[devices]"))
    with pytest.raises(UsageError, match="POOLCLIENT_POOLS__0__DEVICES: a device is a number"):
        load(CLEAN, {"POOLCLIENT_POOLS__0__DEVICES": word})


def test_the_one_pool_that_lacks_an_algorithm_is_named(load):
    text = '[[pools]]\nurl = "a:1"\nuser = "me"\nalgorithm = "scrypt"\n[[pools]]\nurl = "b:1"'
    with pytest.raises(UsageError, match=re.escape("no algorithm for pools[1]")):
        load(text).resolve_pools()
