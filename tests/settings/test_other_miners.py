import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.algorithms.scrypt_chacha import Schedule
from poolclient.cli.unused_flags import LIMITS
from poolclient.model.errors import UsageError
from poolclient.settings.load import load_settings
from tests.settings.lines import settings_of

CGMINER = """{
"pools" : [
	{"url" : "stratum+tcp://a.example:3333", "user" : "me.1", "pass" : "d=64,c=X", "priority": 1},
	{"quota" : "2;b.example:3333", "userpass" : "me.2:p:q", "priority": "0"},
	{"url" : "off.example:1", "user" : "me", "state": "disabled"},
	{"url" : "socks5:127.0.0.1:9050|c.example:3333", "user" : "me.3", "pass" : 1.50, "profile": "n"}
]
,
"profiles": [{"name": "n", "algorithm": "nscrypt", "nfactor": "12"}],
"intensity" : "13,13",
"kernel" : "ckolivas,zuikkis",
"_note": "a remark", "_note": "and another",
"api-listen" : true
}
"""

XMRIG = """// xmrig allows comments, and commas at the end
{
    "autosave": true,
    "background": false,
    "cpu": {"enabled": true, "cn": [[1, 0], [1, 2]]},
    "log-file": null,
    "pools": [
        {"algo": "rx/0", "url": "off.example:1", "enabled": false},
        {
            "algo": "cn/r", "coin": null, "url": "a.example:443", /* not "b.example:1" */
            "user": "WALLET", "pass": "// /* ,]", "rig-id": "${HOSTNAME}", "nicehash": true,
            "keepalive": 60, "tls": true, "tls-fingerprint": null, "socks5": 9050, "sni": true,
        },
        {"algo": "cn/0", "url": "127.0.0.1:18081", "user": "WALLET", "pass": "x1", "daemon": true},
    ],
}
"""


@pytest.fixture
def pools(tmp_path):
    def read(text, name="miner.conf"):
        (tmp_path / name).write_bytes(text.encode())
        return load_settings(tmp_path / name, {}, {}).resolve_pools()

    return read


def brief(pools):
    return [(str(p.url), p.user, p.password, str(p.algorithm), str(p.proxy or "")) for p in pools]


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_cgminer_file_gives_its_pools_and_names_what_is_ignored(pools, save, caplog):
    assert brief(pools(save(CGMINER))) == [
        ("stratum+tcp://b.example:3333", "me.2", "p:q", "scrypt", ""),
        ("stratum+tcp://a.example:3333", "me.1", "d=64,c=X", "scrypt", ""),
        ("stratum+tcp://c.example:3333", "me.3", "1.50", "scrypt:4096", "socks5://127.0.0.1:9050"),
    ]
    (warning,) = caplog.messages
    assert warning.endswith("ignored: intensity, api-listen, pools[1].quota's weight")


def test_an_xmrig_file_gives_its_pools_and_names_what_is_ignored(pools, caplog, monkeypatch):
    monkeypatch.delenv("HOSTNAME", raising=False)
    pool, node = pools(XMRIG)
    proxy = "socks5://127.0.0.1:9050"
    assert brief([pool]) == [("stratum+ssl://a.example:443", "WALLET", "// /* ,]", "cn/r", proxy)]
    assert (pool.nicehash, pool.keepalive, pool.rig_id) == (True, True, socket.gethostname())
    assert (str(node.url), node.payout) == ("http://127.0.0.1:18081", "WALLET")
    warning, limit = caplog.messages
    assert "cpu.cn" in limit
    assert warning.endswith("ignored: autosave, cpu, pools[1].sni")


def test_an_early_xmrig_files_variant_is_followed_and_a_blank_pool_is_skipped(pools):
    listed = [{"url": "a:1", "user": "W", "variant": 1}, {"url": "", "user": ""}]
    for algo, meant in {"cryptonight": "cn/1", "cryptonight-lite": "cn-lite/1"}.items():
        (pool,) = pools(json.dumps({"algo": algo, "pools": listed}))
        assert pool.algorithm.name == meant


def test_a_files_temperature_cutoff_is_followed(tmp_path):
    for text, limit in {'{"temp-cutoff": "95,88"}': 88, '{"max-temp": 0}': None}.items():
        (tmp_path / "c.conf").write_text(text)
        assert load_settings(tmp_path / "c.conf", {}, {}).power.temperature_limit == limit


def test_a_file_with_its_one_pool_at_the_top(pools, caplog):
    text = '{"url": "http://a.example:3333", "user": "me", "pass": "", "scrypt": true}'
    assert brief(pools(text)) == [("http://a.example:3333", "me", "", "scrypt", "")]
    assert "http:// means a node here" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"pools": [{"url": "a:1", "user": "me"}]}', "no algorithm: give -a"),
        ('{"pools": [{"url": "a:1", "algo": "rx/0"}]}', r"pools\[0\].algo: 'rx/0' cannot be mined"),
        ('{"pools": [{"url": "a:1", "url": "b:1"}]}', r"pools\[0\].url is given twice"),
        ('{"pools": [{"user": "me"}]}', r"pools\[0\].url is missing"),
        ('{"pools": [{"url": "a:1", "tls": "yes please"}]}', "tls: must be true or false"),
        ('{"pools": [{"url": "a:1", "state": "disabeld"}]}', "must be enabled or disabled"),
        ('{"url": "a:1", "user": "${NO_SUCH}.rig"}', "user: its variable 'NO_SUCH' is not set"),
        ('{"url": "a:1", "pass": "${hunter2}"}', "pass: its variable is not set"),
        ('{"pools": [{"url": "a:1", "profile": "typo"}]}', "there is no profile 'typo'"),
        ('{"pools": ["a:1"]}', r"pools\[0\] must be an object"),
        ('{"url": "http:p:8080|a:1", "user": "me"}', "a proxy must be socks5"),
        ('{"kernel": "scrypt,diablo"}', "kernel: 'scrypt,diablo' is not one algorithm"),
        ("{/*\n\n*/\u201cpools\u201d: []}", r"line 3, column 3.*straight quotes"),
        ('{"pass": "hunter2" "url": "a:1"}', "Expecting ',' delimiter"),
        ('{"a":' * 10**5, "nested too deeply"),
        ("{" + '/*"' * 300_000, "not valid JSON"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_followed_is_named(pools, text, cause):
    with pytest.raises(UsageError, match=cause) as error:
        pools(text)
    assert "hunter2" not in str(error.value)


KEYS = "pools url quota user userpass algo kernel nfactor profiles profile name tls state priority"
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["a:1", "scrypt", "", ";", "²"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=12,
)


@given(anything, st.text(st.characters(exclude_characters="$")))
def test_any_document_is_read_or_refused_and_a_password_is_never_altered(
    tmp_path_factory, extra, password
):
    path = tmp_path_factory.getbasetemp() / "any.json"
    own = {"url": "a:1", "user": "me", "pass": password, "algo": "scrypt"}
    path.write_text(json.dumps({"pools": [own], "other": extra}))
    assert load_settings(path, {}, {}).resolve_pools()[0].password == password
    path.write_text(json.dumps(extra))
    try:
        assert load_settings(path, {}, {}).resolve_pools()
    except UsageError as error:
        assert str(error)  # noqa: PT017


def test_an_sgminer_command_line_works_and_its_ignored_flags_are_named(caplog):
    settings = settings_of(
        "-k zuikkis -o a:1 -O me:p:q -o b:2 -O you:x -I 13 -w256 -g 2 -d 0,1 -q -P "
        "--temp-cutoff 95,85 --api-listen --api-port 4029"
    )
    assert brief(settings.resolve_pools()) == [
        ("stratum+tcp://a:1", "me", "p:q", "scrypt", ""),
        ("stratum+tcp://b:2", "you", "x", "scrypt", ""),
    ]
    assert (settings.devices.select, settings.power.temperature_limit) == ((0, 1), 85)
    assert (str(settings.cgminer.listen), settings.log.protocol_dump) == ("127.0.0.1:4029", True)
    assert [text.partition(":")[0] for text in caplog.messages] == [
        "ignoring -I, -g",
        "ignoring -w",
        "ignoring -q",
    ]


def test_an_xmrig_command_line_works():
    settings = settings_of(
        "-a cn/r -o a:1 -u W -k --tls -o b:2 -u W -o c:3 -u W --daemon --tls -t 2 "
        "--donate-level=1 --http-port 8080"
    )
    pools = settings.resolve_pools()
    assert [str(p.url) for p in pools] == ["stratum+ssl://a:1", "stratum+tcp://b:2", "https://c:3"]
    assert (pools[0].keepalive, settings.devices.threads) == (True, 2)
    assert (str(settings.http.listen), settings.http.xmrig) == ("127.0.0.1:8080", True)


@pytest.mark.parametrize(
    ("flag", "instead"),
    [("--variant 1", "-a"), ("--nfactor=11", "scrypt:N"), ("--dry-run", "poolclient check")],
)
def test_a_flag_that_would_change_what_is_mined_is_refused(flag, instead):
    with pytest.raises(UsageError, match=f"another miner's flag.*{instead}"):
        settings_of(f"-a scrypt -o a:1 -u me {flag}")


def test_each_pool_may_have_an_algorithm_of_its_own():
    for line in ("-a scrypt -o a:1 -a sha256d -o b:2", "-o a:1 -k psw -o b:2 --kernel diablo"):
        pools = settings_of(f"{line} -u me").resolve_pools()
        assert [pool.algorithm.name for pool in pools] == ["scrypt", "sha256d"]
    with pytest.raises(UsageError, match="one for each -o"):
        settings_of("-a scrypt -a sha256d -o a:1 -u me")


def test_a_long_flag_with_one_dash_is_not_taken_for_a_short_one():
    with pytest.raises(UsageError, match="write --pass, with two dashes"):
        settings_of("-a scrypt -o a:1 -u me -pass=hunter2")


POOL = {"url": "a:1", "user": "me"}


@pytest.fixture
def from_file(tmp_path):
    def read(document, flags=""):
        (tmp_path / "miner.json").write_text(json.dumps({"pools": [POOL]} | document))
        return settings_of(f"-c {tmp_path / 'miner.json'} {flags}")

    return read


@pytest.mark.parametrize(
    ("document", "flags", "meant"),
    [
        ({"pools": [POOL | {"algo": "cn/gpu", "variant": 0}]}, "", "cn/gpu"),
        ({"algo": "cryptonight_gpu", "pools": [POOL | {"variant": 1}]}, "", "cn/gpu"),
        ({"algo": "cn/0", "pools": [POOL | {"variant": 1}]}, "", "cn/0"),
        ({"pools": [POOL | {"variant": 0}]}, "-a cn/gpu", "cn/gpu"),
        ({"algo": "cryptonight-heavy", "pools": [POOL | {"variant": "xhv"}]}, "", "cn-heavy/xhv"),
        ({"kernel": "scrypt-jane", "scrypt": True, "scrypt-jane": True}, "", "scrypt-chacha"),
        ({"kernel": "scrypt-jane", "scrypt": True}, "", "scrypt-chacha"),
        ({"algorithm": "scrypt", "scrypt-jane": True}, "", "scrypt-chacha"),
        ({"algorithm": "nscrypt", "scrypt": True}, "", "scrypt:2048"),
        ({"kernel": "poclbm", "scrypt": True}, "", "scrypt"),
        ({"algorithm": "scrypt", "kernel": "my-own"}, "", "scrypt"),
        ({"algo": "scrypt:2048", "nfactor": 10}, "", "scrypt:2048"),
        ({"algorithm": "sha256d", "pools": [POOL | {"nfactor": 11}]}, "", "sha256d"),
        ({"algorithm": "scrypt", "pools": [POOL | {"nfactor": 11}]}, "", "scrypt:2048"),
    ],
)
def test_the_most_specific_key_names_the_algorithm(from_file, document, flags, meant):
    (pool,) = from_file(document, flags).resolve_pools()
    assert pool.algorithm.name == meant


@pytest.mark.parametrize(
    ("document", "clash"),
    [
        ({"algorithm": "sha256d", "scrypt": True}, "algorithm means sha256d, but .*scrypt means"),
        ({"kernel": "darkcoin", "scrypt": True}, "but .*kernel means darkcoin"),
        ({"nscrypt": True, "scrypt-jane": True}, "means scrypt-chacha, but .*means scrypt:2048"),
        ({"scrypt-jane": True, "nfmin": 4, "sj-nfmin": 5}, "nfmin and .*sj-nfmin differ"),
    ],
)
def test_keys_that_cannot_be_reconciled_are_both_named(from_file, document, clash):
    with pytest.raises(UsageError, match=clash):
        from_file(document)


def test_scrypt_janes_schedule_is_followed_in_a_file_and_in_flags(from_file):
    keys = {"sj-time": "1388949883", "sj-nfmin": "5", "sj-nfmax": "29"}
    flags = " ".join(f"--{key} {value}" for key, value in keys.items())
    in_a_file = from_file({"scrypt": True, "scrypt-jane": True, **keys})
    in_flags = settings_of(f"--scrypt --scrypt-jane {flags} -o a:1 -o b:2 -u me")
    schedules = [p.algorithm.schedule for s in (in_a_file, in_flags) for p in s.resolve_pools()]
    assert schedules == [Schedule(1388949883, 5, 29)] * 3


@pytest.mark.parametrize(
    "document",
    [
        {"temperature-limit": 75},
        {"temp-cutoff": 90, "max-temp": 75},
        {"temp-cutoff": 90, "pools": [POOL | {"temp-cutoff": "75,80"}]},
        {"profiles": [{"name": "hot", "temp-cutoff": 75}]},
    ],
)
def test_the_lowest_temperature_limit_in_a_file_is_followed(from_file, document, caplog):
    assert from_file(document).power.temperature_limit == 75
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("document", "key", "consequence"),
    [
        ({"sched-start": "23:00"}, "sched-start", "mines at all hours"),
        ({"sched-stop": "06:00"}, "sched-stop", "mines at all hours"),
        ({"device": "1"}, "device", "--device"),
        ({"device": 0}, "device", "--device"),
        ({"devices": [0, 2]}, "devices", "--device"),
        ({"pause-on-active": True}, "pause-on-active", "while the computer is in use"),
        ({"pause-on-battery": True}, "pause-on-battery", "battery"),
        ({"cpu": {"enabled": False}}, "cpu.enabled", "--device gpu"),
        ({"cpu": {"max-threads-hint": 50}}, "cpu.max-threads-hint", "--threads"),
        ({"opencl": False}, "opencl", "--device cpu"),
        ({"profiles": [{"name": "p", "devices": "1"}]}, "profiles[0].devices", "--device"),
        ({"cards": [{"gpu_off_temperature": 80}]}, "cards[0].gpu_off_temperature", "--temp"),
        ({"temp-overheat": "85"}, "temp-overheat", "--temperature-limit"),
        ({"gpu-powertune": "-20"}, "gpu-powertune", "--watts"),
        ({"time-limit": 3600}, "time-limit", "--time-limit"),
    ],
)
def test_a_limit_that_is_not_followed_gets_a_warning_of_its_own(
    from_file, caplog, document, key, consequence
):
    from_file({"intensity": "13"} | document)
    summary, warning = caplog.messages
    assert "these are ignored: intensity" in summary
    assert key not in summary.partition("ignored: ")[2].split(", ")
    assert f": {key} is ignored, so " in warning
    assert consequence in warning


def test_a_limit_that_is_switched_off_gets_no_warning(from_file, caplog):
    from_file({"pause-on-active": False, "temperature-limit": 0, "sched-start": "", "fan": None})
    assert from_file({"suggest-diff": "0"}).pools[0].suggest_difficulty is None
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("-a scrypt -o a:1 --no-cpu", "--no-cpu is ignored, so the CPU mines if there is no GPU"),
        ("-a scrypt -o a:1 --sched-start 23:00", "--sched-start is ignored, so poolclient mines"),
        ("-a scrypt -o a:1 -d 0 -a sha256d -o b:2 -d 1", "-d does not belong to a pool"),
        ("-a cn/0 -o a:1 --rig-id x -o b:2 --rig-id y", "--rig-id is given more than once"),
    ],
)
def test_a_flag_that_does_not_do_what_it_seems_to_gets_a_warning_of_its_own(caplog, flags, warning):
    settings_of(f"{flags} -u me")
    (message,) = caplog.messages
    assert message.startswith(warning)


def test_every_flag_that_limits_the_rig_has_its_consequence(caplog):
    settings_of(f"-a scrypt -o a:1 -u me {LIMITS}")
    assert len(caplog.messages) == len(LIMITS.split())
    assert not [message for message in caplog.messages if message.endswith("None")]


def test_devices_that_are_chosen_together_get_no_warning(caplog):
    assert settings_of("-a scrypt -o a:1 -o b:2 -u me -d 0 -d 1").devices.select == (0, 1)
    assert caplog.messages == []


def test_an_algorithm_flag_that_every_pool_overrides_is_named(from_file, caplog):
    from_file({"pools": [POOL | {"algo": "scrypt"}]}, "-a sha256d")
    assert caplog.messages == ["-a sha256d is ignored, because every pool names its own"]


def test_a_proxy_before_a_url_works_in_a_flag_and_overrides_the_common_one():
    line = "-a scrypt -u me -x other:1 -o socks5:tor:9050|stratum+tcp://a:1 --tls -o b:2"
    assert brief(settings_of(line).resolve_pools()) == [
        ("stratum+ssl://a:1", "me", "x", "scrypt", "socks5://tor:9050"),
        ("stratum+tcp://b:2", "me", "x", "scrypt", "socks5://other:1"),
    ]


@pytest.mark.parametrize(
    ("limits", "lowest"),
    [("0,85,90", 85), ("90,85,", 85), ("85,", 85), ("0,0", None), ("0,", None), ("0", None)],
)
def test_a_temperature_list_may_have_zeros_and_a_trailing_comma(from_file, limits, lowest):
    assert from_file({"temp-cutoff": limits}).power.temperature_limit == lowest
    assert from_file({}, f"--temp-cutoff {limits}").power.temperature_limit == lowest


@pytest.mark.parametrize(
    "flags", ["--temp-cutoff 80 --max-temp 0", "--max-temp 0 --temp-cutoff 80"]
)
def test_a_temperature_flag_of_zero_leaves_another_limit_in_force(from_file, flags):
    assert from_file({}, flags).power.temperature_limit == 80


def test_a_malformed_temperature_list_is_refused_by_name(from_file):
    with pytest.raises(UsageError, match=r"miner\.json: temp-cutoff: .*'85,hot'"):
        from_file({"temp-cutoff": "85,hot", "max-temp": 90})


@pytest.mark.parametrize(
    ("key", "cure"), [("tlimit", "--temperature-limit"), ("plimit", "--watts")]
)
def test_ccminers_card_limits_are_named_with_their_cure(from_file, caplog, key, cure):
    from_file({key: "85,80"})
    from_file({}, f"--{key}=85,80")
    in_a_file, in_a_flag = caplog.messages
    assert f": {key} is ignored, so " in in_a_file
    assert in_a_flag.startswith(f"--{key} is ignored, so ")
    assert cure in in_a_file
    assert cure in in_a_flag
