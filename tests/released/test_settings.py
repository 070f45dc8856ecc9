"""Every key, in a file and as a variable, and every name for an algorithm or a scheme."""

import json
import signal
import tomllib

import aiohttp
import pytest

from tests.released.pins import HERE, assert_holds, released
from tests.released.rig import ONE_CORE

NAMES = released("names")


def variables(value, name="POOLCLIENT"):
    if isinstance(value, list) and not isinstance(value[0], dict):
        value = ",".join(value)
    if not isinstance(value, dict | list):
        return {name: value if isinstance(value, str) else json.dumps(value)}
    found, joint = {}, "_" if name == "POOLCLIENT" else "__"
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        found |= variables(item, f"{name}{joint}{key}".upper())
    return found


@pytest.fixture(params=["file", "variables"])
def start_with(request, programs, fill, tmp_path):
    def start(name):
        text = fill((HERE / "data" / name).read_text())
        if request.param == "variables":
            return programs.start("run", env=variables(tomllib.loads(text)))
        (file := tmp_path / name).write_text(text)
        return programs.start("run", "-c", file)

    return start


async def resume(daemon, headers):
    url = (await daemon.logs(r"status at (http://[^/]+)/"))[1]
    async with aiohttp.request("POST", f"{url}/api/v1/resume", headers=headers) as answer:
        return answer.status


async def test_every_key(start_with, nobody, tmp_path):
    daemon = await start_with("settings.toml")
    pools = [
        {"url": f"stratum+ssl://{nobody}", "algorithm": "sha256d", "user": "first"},
        {"url": f"stratum+ssl://{nobody}", "algorithm": "cn/r", "user": "second"},
        {"url": f"http://{nobody}", "algorithm": "sha256d"},
    ]
    power = {"is_fallback": True, "target_duty": 0.25, "target_watts": 0, "temperature_limit": 110}
    wanted = {"name": "attic", "pools": pools, "power": power, "mqtt": {"url": f"mqtts://{nobody}"}}
    assert_holds(wanted, await daemon.status())
    headers = {"Authorization": "Bearer open-sesame", "Host": "other.example"}
    assert await resume(daemon, headers) == 200
    assert (await daemon.get("/2/summary"))[0] == 200
    await daemon.logs("cgminer's API at")
    assert (tmp_path / "shares.jsonl").exists()


async def test_the_keys_for_secrets_in_files(start_with):
    daemon = await start_with("secret-files.toml")
    assert await resume(daemon, {"Authorization": "Bearer user:open-sesame"}) == 200


async def test_every_algorithm_alias_and_scheme_keeps_its_meaning(programs, nobody, tmp_path):
    def write(pools, heavy3_file="unused"):
        """Each pool has a user of its own, since identical pools count as one."""
        tables = (
            f'[[pools]]\nurl = "{url}"\nalgorithm = "{algorithm}"\nuser = "{place:a>56}"\n'
            for place, (url, algorithm) in enumerate(pools)
        )
        file.write_text(f'heavy3_file = "{heavy3_file}"\n' + "".join(tables))

    file, pools, wanted = tmp_path / "names.toml", [], []
    for shown, schemes in NAMES["schemes"].items():
        algorithm = "bismuth-legacy" if shown == "bismuth+tcp" else "sha256d"
        for scheme in (shown, *schemes.split()):
            pools.append((f"{scheme}://{nobody}", algorithm))
            wanted.append({"url": f"{shown}://{nobody}"})
    aliases = {name: [name, *others.split()] for name, others in NAMES["algorithms"].items()}
    names_of_heavy3 = aliases.pop("bismuth")
    for name, spellings in aliases.items():
        pools += [(nobody, spelling) for spelling in spellings]
        wanted += [{"algorithm": name}] * len(spellings)
    write(pools)
    daemon = await programs.start("-c", file, "--http", "127.0.0.1:0", *ONE_CORE)
    assert_holds({"pools": wanted}, await daemon.status())

    # The real Heavy3 file takes most of a minute to make. Only this algorithm objects to a bad one.
    for name in names_of_heavy3:
        before = (await daemon.status())["reload_error"]
        (bad := tmp_path / f"for-{name}.bin").write_bytes(b"too short")
        write([(nobody, name)], bad)
        daemon.process.send_signal(signal.SIGHUP)
        now = await daemon.status(lambda now, before=before: now["reload_error"] != before)
        assert bad.name in now["reload_error"]


async def test_other_miners_kernels_keep_their_meaning(programs, nobody):
    meant = {kernel: name for name, each in NAMES["kernels"].items() for kernel in each.split()}
    pools = [word for kernel in meant for word in ("--kernel", kernel, "-o", nobody, "-u", kernel)]
    daemon = await programs.start(*pools, "--http", "127.0.0.1:0", *ONE_CORE)
    assert_holds({"pools": [{"algorithm": name} for name in meant.values()]}, await daemon.status())
