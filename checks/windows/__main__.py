"""Checks poolclient's wheel on Windows's Python under Wine, with Intel's runtime as its device.

The step `quick` runs the quick tests. The step `mining` runs the tests in this folder, which start
the installed program as its users do. If Wine or Mosquitto is missing, apt installs it.
"""

import argparse
import contextlib
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from checks.windows import installation, tools, wine
from checks.windows.commands import CACHE, CheckError
from poolclient.system.files import wait_for_lock

STEPS = {
    "quick": ("--quick", "tests"),
    "mining": ("--numprocesses=2", "--maxschedchunk=1", "checks/windows"),
}
"""Each step's arguments for pytest. The steps run side by side."""


def main() -> int:
    parser = argparse.ArgumentParser("python -m checks.windows", description=__doc__)
    parser.add_argument("--only", choices=STEPS, help="run only this step")
    parser.add_argument("-k", metavar="EXPRESSION", default="", help="pass pytest this -k")
    arguments = parser.parse_args()
    steps = [arguments.only] if arguments.only else list(STEPS)
    try:
        with _poolclient_under_wine(), _broker() as port:
            failed = _run_steps(steps, arguments.k, port)
    except CheckError as error:
        print(error)
        failed = ["set-up"]
    if failed:
        print(f"check-windows FAILED: {', '.join(failed)}")
        return 1
    print(f"check-windows passed: {', '.join(steps)}")
    return 0


@contextlib.contextmanager
def _poolclient_under_wine() -> Iterator[None]:
    """Start Wine and install the checkout's wheel. The downloads run while Wine is set up."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        wait_for_lock(stack.enter_context((CACHE / "lock").open("w")))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        tools.fetch_python()
        with ThreadPoolExecutor(1) as pool:
            wheel, wheels = pool.submit(tools.build_wheel, folder), pool.submit(tools.fetch_wheels)
            tools.install_debian_packages()
            tools.add_missing_library()
            stack.enter_context(wine.running())
        print(f"Installing {wheel.result().name} under Wine", flush=True)
        installation.install(wheel.result(), wheels.result())
        yield


@contextlib.contextmanager
def _broker() -> Iterator[int]:
    """Run Mosquitto on the host, for clients on loopback alone, and yield its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = str(tools.find_program("mosquitto")), "-p", str(port)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as broker:
        try:
            yield port
        finally:
            broker.kill()


def _run_steps(steps: Sequence[str], selection: str, broker_port: int) -> list[str]:
    """Run the steps at once, print each one's output when it ends, and return those that failed."""
    print(f"Running under Wine: {', '.join(steps)}", flush=True)
    failed = []
    with ThreadPoolExecutor() as pool:
        running = {pool.submit(_pytest, step, selection, broker_port): step for step in steps}
        for ended in as_completed(running):
            try:
                output = ended.result()
            except CheckError as error:
                output = str(error)
                failed.append(running[ended])
            print(f"\n== {running[ended]} ==\n{output}", flush=True)
    return failed


def _pytest(step: str, selection: str, broker_port: int) -> str:
    # The installed poolclient is imported as a plugin, before pytest can find the checkout's.
    pytest = installation.INTERPRETER, "-P", "-m", "pytest", "-p", "poolclient", "--quiet"
    cache = f"--override-ini=cache_dir={wine.windows_path(CACHE / 'pytest')}"
    variables = {"BROKER_PORT": str(broker_port)}
    return wine.wine(*pytest, cache, "-k", selection, *STEPS[step], variables=variables)


if __name__ == "__main__":
    sys.exit(main())
