"""Mines at `poolclient pool --stratum-v2` from the command line."""

import json
import subprocess
import sys

import pytest


async def test_it_mines_at_the_printed_url_after_failing_over_from_a_wrong_key(programs):
    listen = "-a", "sha256d", "--listen", "127.0.0.1:0", "--difficulty", "0.0001", "--json"
    pool = await programs.start("pool", *listen, "--batch", 10, "--groups", "--future-jobs")
    url, place = (await pool.logs(r"((stratum2\+tcp://[\d.:]+)/9\w{50}) ")).groups()
    wrong = f"{place}/9bXiEd8boQVhq7WddEcERUL5tyyJVFYdU8th3HfbNXK3Yw6GRXh"
    backup = "-o", url, "-u", "worker", "-t", 1, "--shares", 20
    miner = await programs.mine(wrong, *backup, algorithm="sha256d")
    assert await miner.ended() == 0
    assert "not signed by the authority key" in miner.out
    await pool.stop()
    tally = json.loads(pool.out)
    assert tally["accepted"] >= 20
    assert tally["malformed"] == tally["low_difficulty"] == tally["duplicate"] == 0


@pytest.mark.slow
def test_its_cryptography_is_not_loaded_for_other_protocols():
    script = "import sys, poolclient.cli.run, poolclient.cli.pool; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "poolclient.protocols.stratum_v2.protocol" in loaded
    assert not {"btclib_secp256k1", "Crypto.Cipher"} & set(loaded)
