import asyncio
import json
import re
import socket

import pytest

from poolclient.algorithms import FAMILIES
from poolclient.cli import bench, tune
from poolclient.cli.arguments import Parser
from tests.known import DAG_VECTORS, DIGESTS, blocks_of, cryptonight_cases

LOGIN = "-a scrypt -o 127.0.0.1:1 -u me"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "no pool"),
        ("dmeo", "did you mean 'demo'"),
        (f"{LOGIN} --thread=hunter2", "unknown option '--thread' (did you mean '--threads'?)"),
        (f"{LOGIN} -p two hunter2", "argument 9 belongs to no option"),
        ("-o 127.0.0.1:1 -u me -a scrpyt", "did you mean 'scrypt'"),
        (f"{LOGIN} --device 99", "there is no device '99'"),
        (f"{LOGIN} --shares 0", "'0' is not a whole number"),
        (f"{LOGIN} --time-limit nan", "'nan' is not a number"),
        ("-a scrypt -o 127.0.0.1 -u me", "-o: '127.0.0.1' has no port"),
        ("-a scrypt -o 127.0.0.1:1", "no user"),
        ("-o 127.0.0.1:1 -u me", "no algorithm"),
        ("-c missing.toml", "cannot read missing.toml: No such file"),
        ("-c ~nosuchuser/x.toml", "cannot read"),
        ("--threads 1 demo", "the command goes first"),
        (f"{LOGIN} --payout me", "Stratum pool takes no payout"),
        ("-a scrypt -o http://127.0.0.1:1 --payout me", "no login"),
        ("-a scrypt-chacha -o http://me@127.0.0.1:1 --payout me", "its own wallet"),
        ("-a scrypt -o bismuth+tcp://127.0.0.1:1 -u me", "cannot be mined with scrypt"),
        (
            "-a bismuth -o 127.0.0.1:1 --payout Bis1SAk19HCWpDAThwFiaP9xA6zWjzsga7Hog",
            "silently drop",
        ),
        (f"-a bismuth -o 127.0.0.1:1 -u {'1' * 56}", "silently drop"),
        ("hash -a bismuth --heavy3 missing.bin 00", "cannot use missing.bin"),
        ("hash -a scrypt 00ff", "has 2 bytes"),
        ("hash -a cn/r 00", "give --height"),
        (f"hash -a kawpow {'00' * 40}", "give --height"),
        ("hash -a etchash --height 1 00", "has 1 bytes, but etchash takes 40: the header hash and"),
        ("bench -a kawpow --height 999999999", "its dataset would take 1.018 TiB"),
        ("bench --height 5", "--height needs -a"),
        ("-a ethereum -o 127.0.0.1:1 -u me", "no proof of work since September 2022"),
        ("hash -a cn/1 00", "cn/1 needs at least 43 bytes"),
        ("-a rx/0 -o 127.0.0.1:1 -u me", "Monero left CryptoNight"),
        ("-a cn/0 -o http://me:hunter2@127.0.0.1:1", "no payout address"),
        ("pool -a cn/0 --difficulty 0.5", "a whole number from 1 up"),
        (f"{LOGIN} --tls-fingerprint {'ab' * 32}", "does not use TLS"),
        (f"{LOGIN} --proxy http://me:hunter2@127.0.0.1:1", "must be socks5://"),
        ("check -a scrypt -o ssl://127.0.0.1:1 -u me --tls-ca README.md", "no PEM certificate"),
        ("pool -a bismuth-legacy --fault refuse", "has no fault 'refuse'"),
        ("pool -a scrypt-chacha:30", "needs 256 GiB of the host's memory"),
        ("hash -a scrypt xyz", "not pairs of hex digits"),
    ],
)
async def test_a_wrong_command_line_exits_2_and_names_the_cause(programs, line, complaint):
    result = await programs.run(*line.split())
    assert result.code == 2
    assert complaint in result.err
    assert "hunter2" not in result.err


@pytest.mark.parametrize("algorithm", ["scrypt", "sha256d"])
async def test_hash_prints_real_blocks_digests_in_their_own_byte_order(programs, algorithm):
    blocks = blocks_of(algorithm)
    result = await programs.run("hash", "-a", algorithm, *(block["header"] for block in blocks))
    assert result.out.split() == [bytes.fromhex(b["pow_hash"])[::-1].hex() for b in blocks]


async def test_hash_takes_each_headers_own_nfactor(programs):
    cases = [c.values for c in DIGESTS if c.id.startswith(("Yacoin genesis", "80-byte header at"))]
    result = await programs.run(
        "hash", "-a", "scrypt-chacha", *(data.hex() for _, data, _ in cases)
    )
    assert result.out.split() == [digest for _, _, digest in cases]


async def test_hash_takes_cn_rs_height(programs):
    algorithm, data, digest = min(cryptonight_cases("cn/r"), key=lambda case: case[2])
    result = await programs.run("hash", "-a", "cn/r", "--height", algorithm.height, data.hex())
    assert result.out.split() == [digest]


async def test_hash_prints_a_known_kawpow_relatives_hash_and_then_its_mix(programs):
    (case,) = (each.values[0] for each in DAG_VECTORS if each.id == "meraki-3")
    data = f"0x{case['header_hash']} 0X{case['nonce'].upper()}"
    result = await programs.run("hash", "-a", "meraki", "--height", 3, data)
    assert result.out == f"{case['hash']} {case['mix']}\n"


@pytest.mark.parametrize("command", [bench, tune], ids=["bench", "tune"])
@pytest.mark.slow
async def test_with_no_algorithm_named_what_does_not_fit_is_skipped(
    command, monkeypatch, capsys, caplog
):
    monkeypatch.setattr(bench, "EVERY_NAME", ["scrypt-chacha:30", "bismuth-legacy"])
    monkeypatch.setattr(command, "start_logging", lambda to_stderr: None)
    command.add_arguments(parser := Parser())
    options = parser.parse_args(["--seconds", "0.1", "--tuning", "lanes=4,rounds=32"])
    assert await command.main(options, asyncio.Event()) == 0
    assert re.search("skipped.*scrypt-chacha:30|scrypt-chacha:30 is skipped", caplog.text)
    assert "bismuth-legacy" in capsys.readouterr().out


async def test_devices_are_found_even_with_no_folder_to_cache_in(programs):
    homeless = await programs.run("devices", env={"XDG_CACHE_HOME": "/dev/null/cache"})
    assert len(homeless.out.splitlines()) == len((await programs.run("devices")).out.splitlines())


@pytest.mark.parametrize("algorithm", FAMILIES)
async def test_the_demo_ends_with_accepted_shares(programs, heavy3_file, algorithm):
    result = await programs.run("demo", "-a", algorithm, "--shares", 3, "--http", "off")
    assert result.code == 0
    assert int((await result.logs(r"the pool counted (\d+) accepted"))[1]) >= 3
    assert ("shares: 0 accepted" in result.out) == algorithm.startswith("bismuth")
    assert " 0 rejected" in result.out


async def test_a_signal_while_heavy3_is_made_leaves_no_part_of_it(programs, tmp_path):
    program = await programs.start(
        "hash", "-a", "bismuth", "00", env={"XDG_CACHE_HOME": str(tmp_path)}
    )
    await program.logs("making the Heavy3 file")
    assert await program.stop() == 0
    assert [path.name for path in tmp_path.glob("poolclient/heavy3a.*")] == ["heavy3a.lock"]


async def test_bench_prints_nothing_but_json(programs):
    result = await programs.run("bench", "-a", "SCRYPT", "--seconds", 2, "--json")
    first, *_ = json.loads(result.out)
    assert (result.code, first["algorithm"], first["hardware_errors"]) == (0, "scrypt", 0)
    assert first["hashrate"] > 0
    assert first["board"] in (await programs.run("devices")).out


async def test_the_pool_command_counts_what_the_miner_counts(programs):
    pool = await programs.start("pool", "--listen", "127.0.0.1:0", "--difficulty", 0.02, "--json")
    miner = await programs.mine((await pool.logs(r"listening on (\S+)"))[1], "--shares", 5)
    assert await miner.ended() == 0
    assert await pool.stop() == 0
    counts = await miner.logs(r"shares: (\d+) accepted, 0 rejected.* (\d+) unanswered")
    accepted, unanswered = map(int, counts.groups())
    assert 5 <= accepted <= json.loads(pool.out)["accepted"] <= accepted + unanswered


async def test_status_with_no_daemon_says_so(programs):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = await programs.run("status", "--http", unused.getsockname()[1])
    assert result.code == 1
    assert "no daemon answers" in result.err
