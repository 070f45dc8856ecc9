"""Files that the released program wrote are still opened whole."""

import hashlib
import json
import re

from tests.released.pins import HERE, assert_holds, assert_shape, released
from tests.released.rig import ONE_CORE, TOKEN, start_pool

STORED = HERE / "stored"


async def test_the_share_log_is_appended_to_with_every_field(programs, tmp_path):
    old = (STORED / "shares.jsonl").read_text()
    (file := tmp_path / "shares.jsonl").write_text(old)
    pool = await start_pool(programs)
    flags = ("--share-log", file, "--shares", "2", *ONE_CORE)
    daemon = await programs.mine(pool.address, *flags, algorithm="sha256d")
    assert await daemon.ended() == 0
    assert file.read_text().startswith(old)

    new = list(map(json.loads, file.read_text().removeprefix(old).splitlines()))
    accepted = [entry for entry in new if entry["outcome"] == "accepted"]
    assert len(accepted) >= 2
    first = json.loads(old.splitlines()[0])
    same = {key: first[key] for key in ("version", "user", "algorithm", "difficulty")}
    for entry in accepted:
        assert first.keys() <= entry.keys()
        assert_shape(released("reports")["share log"], entry)
        assert_holds(same | {"pool": f"stratum+tcp://{pool.address}"}, entry)
        digest = hashlib.sha256(hashlib.sha256(bytes.fromhex(entry["header"])).digest()).digest()
        assert entry["hash"] == digest[::-1].hex()


async def test_the_stored_pause_pool_and_duty_are_followed(programs, state_folder, nobody):
    state_folder.mkdir()
    orders = (STORED / "orders.json").read_text().replace("pool.example:3333", nobody)
    (state_folder / "attic.json").write_text(orders)
    flags = ("-o", nobody, "-u", "backup", "--name", "attic", "--duty", "0.75", *ONE_CORE)
    env = {"POOLCLIENT_HTTP__TOKEN": TOKEN}
    daemon = await programs.mine(nobody, *flags, algorithm="sha256d", env=env)
    wanted = {
        "state": "paused",
        "pause_reasons": ["operator"],
        "pools": [{"chosen": False}, {"chosen": True}],
        "power": {"target_duty": 0.25},
    }
    assert_holds(wanted, await daemon.status())


async def test_the_stored_tuning_is_used(programs, state_folder):
    """Only the device and its driver are replaced. The `kernels` value stays as it was written."""
    table = (await programs.run("devices")).out.splitlines()
    headings, *rows = (re.split(" {2,}", line.strip()) for line in table)
    devices = (dict(zip(headings, row, strict=True)) for row in rows)
    cpu = next(device for device in devices if device["kind"] == "cpu")
    tuned = json.loads((STORED / "tuning.json").read_text())
    tuned |= {"device": cpu["name"], "driver": cpu["driver"]}
    (folder := state_folder / "tuning").mkdir(parents=True)
    for units in (cpu["units"], 1):  # Some drivers count only the threads that they may use.
        model = hashlib.sha256(f"{cpu['name']}/{units}".encode()).hexdigest()[:12]
        (folder / f"sha256d-{model}.json").write_text(json.dumps(tuned))

    bench = await programs.run("bench", "-a", "sha256d", "--seconds", "0.1", "--json", *ONE_CORE)
    assert bench.code == 0, bench.err
    assert_holds([{"settings": tuned["settings"]}], json.loads(bench.out))
