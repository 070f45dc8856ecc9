"""Measures `poolclient run` from outside: by the work that a pool accepts, and the host's CPU time.

It starts the built-in pool and a miner as separate processes on loopback, waits until the miner
has warmed up, and compares two moments `--seconds` apart. Arguments after -- go to the miner.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

WARM_UP_SECONDS = 3


def start(stack, log, pattern, *arguments):
    """Runs a command until the stack closes. Returns it, and the address that it logs."""
    output = stack.enter_context(log.open("w"))
    command = [sys.executable, "-m", "poolclient", *arguments]
    process = stack.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
    stack.callback(process.terminate)
    while not (found := re.search(pattern, log.read_text())):
        if process.poll() is not None:
            sys.exit(log.read_text())
        time.sleep(0.1)
    return process, found[1]


def status(url):
    with urllib.request.urlopen(url) as response:
        return json.load(response)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(options, folder):
    pool_log = folder / "pool.log"
    with ExitStack() as stack:
        _, pool_url = start(
            *(stack, pool_log, r"listening on (\S+)", "pool", "--json", "--listen=127.0.0.1:0"),
            *(f"--algorithm={options.algorithm}", f"--difficulty={options.difficulty}"),
            f"--job-interval={options.job_interval}",
        )
        miner, url = start(
            *(stack, folder / "miner.log", r"status at (\S+)", "run", "--http=127.0.0.1:0"),
            *("-a", options.algorithm, "-o", pool_url, "-u", "a" * 56, *options.miner),
        )
        while any(device["state"] != "mining" for device in status(url)["devices"]):
            time.sleep(0.2)
        while "accepted a share" not in pool_log.read_text():  # A first check may have to compile.
            time.sleep(0.2)
        time.sleep(WARM_UP_SECONDS)

        def sample():
            now = status(url)
            pids = [miner.pid, *(device["pid"] for device in now["devices"])]
            accepted = pool_log.read_text().count("accepted a share")
            return now, sum(map(cpu_seconds, pids)), accepted

        before, cpu_before, accepted_before = sample()
        time.sleep(options.seconds)
        after, cpu_after, accepted_after = sample()

    tally = json.loads(pool_log.read_text().splitlines()[-1])
    seconds, accepted = after["uptime"] - before["uptime"], accepted_after - accepted_before
    refused = ("malformed", "duplicate", "low_difficulty", "unauthorized", "not_subscribed")
    return {
        "algorithm": options.algorithm,
        "devices": [device["name"] for device in after["devices"]],
        "seconds": round(seconds, 1),
        "counted_hashrate": round((after["hashes"] - before["hashes"]) / seconds),
        "pool_hashrate": round(tally["accepted_hashes"] / tally["accepted"] * accepted / seconds),
        "accepted": accepted,
        "stale_percent": round(100 * tally["stale"] / (tally["stale"] + tally["accepted"]), 2),
        "invalid": sum(tally[reason] for reason in refused),
        "hardware_errors": after["shares"]["hardware_errors"],
        "host_cpu_percent": round(100 * (cpu_after - cpu_before) / seconds, 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-a", "--algorithm", required=True)
    parser.add_argument("--difficulty", required=True)
    parser.add_argument("--job-interval", default="30")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("miner", nargs="*")
    with tempfile.TemporaryDirectory() as name:
        print(json.dumps(measure(parser.parse_args(), Path(name))))
