"""Damages every file in a fresh cache in turn, in three ways, and mines twice after each.

The first run must give a share without a fault, and the second must compile nothing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.host.test_caches import DAMAGES, built_files


def mines_cleanly(cache, arguments):
    demo = [sys.executable, "-m", "poolclient", "demo", "--shares=1", "--http=off", *arguments]
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    run = subprocess.run(demo, env=environment, capture_output=True, text=True, check=False)
    return run.returncode == 0 and "warning" not in run.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arguments", nargs="*", help="for 'poolclient demo', after --")
    arguments, failures = parser.parse_args().arguments, 0
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder)
        if not (mines_cleanly(cache, arguments) and mines_cleanly(cache, arguments)):
            sys.exit("error: the demo fails even with a sound cache")
        files = [file for file in cache.rglob("*") if file.is_file() and file.stat().st_size]
        for file, sound in [(file, file.read_bytes()) for file in files]:
            for name, damage in DAMAGES.items():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(damage(sound))
                recovered, rebuilt = mines_cleanly(cache, arguments), built_files(cache)
                if not (
                    recovered and mines_cleanly(cache, arguments) and built_files(cache) == rebuilt
                ):
                    failures += 1
                    print(f"FAILED {file.relative_to(cache)}, {name}", flush=True)
    print(f"{len(files)} files, each damaged in {len(DAMAGES)} ways: {failures} failures")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
