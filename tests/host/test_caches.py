"""No cache, damaged or full, costs more than a rebuild."""

import shutil
import subprocess

import pytest

from poolclient.system.driver_caches import uncached_build
from tests.known import cryptonight_cases
from tests.programs import require

PAGE = 4096
DAMAGES = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "a page zeroed": lambda data: zero_a_page(data, len(data) // 2 // PAGE * PAGE),
}


def zero_a_page(data, start):
    return data[:start] + bytes(len(data[start : start + PAGE])) + data[start + PAGE :]


def built_files(cache):
    """Map each compiled file to details that change when the file is made again."""
    files = [file for file in cache.rglob("*") if file.suffix in (".bin", ".so", ".bc", ".nbc")]
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def one_of_each_kind(cache):
    """Pick a sample of the files. benchmarks/damaged_cache.py takes the time to try them all."""
    files = sorted(file for file in cache.rglob("*") if file.is_file() and file.stat().st_size)
    return {file.suffix or file.parent.parent.name: file for file in files}.values()


@pytest.mark.parametrize("damage", DAMAGES)
async def test_a_damaged_cache_file_costs_one_rebuild_at_most(programs, tmp_path, damage):
    """The `hash` command uses every cache, and has no restart that could hide a failure."""

    async def hash_once():
        run = await programs.run("hash", "-a", algorithm, data.hex(), env=environment)
        assert (run.code, run.out.split()) == (0, [digest]), (file, run.err)
        return built_files(tmp_path)

    (algorithm, data, digest), *_ = cryptonight_cases("cn/upx2")
    file, environment = None, {"XDG_CACHE_HOME": str(tmp_path)}
    await hash_once()
    await (
        hash_once()
    )  # A kernel that is loaded from its binary may go to another of PoCL's folders.
    kinds = list(one_of_each_kind(tmp_path))
    assert {".bin", ".nbc", ".nbi"} <= {file.suffix for file in kinds}
    for file in kinds:
        file.write_bytes(DAMAGES[damage](file.read_bytes()))
        rebuilt = await hash_once()
        assert await hash_once() == rebuilt, file


async def test_a_cache_that_a_killed_miner_left_unrecorded_is_not_trusted(programs, pool, tmp_path):
    environment = {"XDG_CACHE_HOME": str(tmp_path)}
    miner = await programs.start(*pool.login, "--http", "off", env=environment)
    await miner.logs("share accepted")
    miner.process.kill()
    await miner.ended()
    for file in built_files(tmp_path):
        file.write_bytes(file.read_bytes()[: 2 * PAGE])
    again = await programs.run(*pool.login, "--http", "off", "--shares", 1, env=environment)
    assert (again.code, "warning" in again.out) == (0, False), again.out


@pytest.fixture
def on_a_full_disk():
    """Make a command that runs its arguments with a full file system on each of the folders."""
    private = [require("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*private, "mount", "-t", "tmpfs", "none", "/mnt"], check=False).returncode:
        pytest.skip("needs the right to mount a file system in a namespace of its own")
    fill = 'mount -t tmpfs -o size=4k none "$0" && head -c 4096 /dev/zero >"$0/full" && exec "$@"'
    return lambda folder: [*private, shutil.which("sh"), "-c", fill, folder]


@pytest.mark.parametrize("algorithm", ["scrypt", "cn/upx2", "bismuth"])
async def test_it_mines_without_a_cache_that_is_full_and_says_so(
    programs, tmp_path, on_a_full_disk, algorithm
):
    folders = {"XDG_CACHE_HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    demo = "demo", "-a", algorithm, "--shares", 2, "--http", "off"
    miner = await programs.run(*demo, env=folders, under=on_a_full_disk(tmp_path))
    assert miner.code == 0, miner.out + miner.err
    assert miner.out.count("no space left on device; going on without it") == 1
    assert "restarting" not in miner.out


async def test_it_mines_with_a_share_log_on_a_full_disk(programs, pool, tmp_path, on_a_full_disk):
    flags = "--share-log", tmp_path / "log", "--shares", 3, "--http", "off"
    miner = await programs.run(*pool.login, *flags, under=on_a_full_disk(tmp_path))
    assert (miner.code, "no space left on device; its lines wait" in miner.out) == (0, True)


async def test_cryptonight_mines_when_its_scratchpads_fill_the_largest_buffer(programs):
    small = {"POCL_MEMORY_LIMIT": "1"}
    bench = "bench", "-a", "cn/0", "--device", "cpu", "--threads", 8, "--seconds", 1
    miner = await programs.run(*bench, env=small)
    assert (miner.code, "INVALID_BUFFER_SIZE" in miner.out + miner.err) == (0, False), miner.err


def test_a_build_that_is_needed_once_leaves_nothing_in_a_drivers_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (folder := tmp_path / "poolclient/drivers/nvidia/a").mkdir(parents=True)
    (folder / "earlier").touch()
    with uncached_build():
        (folder / "b").mkdir()
        for name in ("b/period", "period", "../index"):
            (folder / name).touch()
    assert sorted(path.name for path in folder.parent.rglob("*")) == ["a", "earlier", "index"]
