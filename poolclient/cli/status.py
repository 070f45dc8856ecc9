"""Show a running daemon's status."""

import argparse
import asyncio
import sys
from collections.abc import Iterator
from typing import NoReturn

from poolclient.cli.arguments import Parser
from poolclient.cli.daemon import Daemon, find_daemon
from poolclient.cli.output import format_table, is_dumb_terminal
from poolclient.model.errors import FatalError
from poolclient.model.snapshot import DeviceStatus, PoolStatus, Snapshot
from poolclient.model.text import format_duration, format_rate, printable
from poolclient.outputs.log import (
    describe_holds,
    describe_power,
    describe_prospects,
    describe_rates,
    describe_schedule,
    describe_shares,
    describe_stopped_devices,
)
from poolclient.system.console import screen_size
from poolclient.system.signals import on_reload_signal

REPEAT_SECONDS = 5
LONGEST_LINE = 2000
POOL_HEADINGS = ("pool", "algorithm", "state", "difficulty", "accepted", "mined by", "open to")
DEVICE_HEADINGS = (
    "device",
    "state",
    "rate",
    "temperature",
    "power",
    "hardware errors",
    "faults",
    "algorithm",
)


def add_arguments(parser: Parser) -> None:
    parser.add_http()
    parser.add_config()
    parser.add_argument("--json", action="store_true", help="print the whole snapshot as JSON")
    parser.add_argument("--watch", action="store_true", help="keep showing it, as a live view")
    parser.add_argument("--plain", action="store_true", help="with --watch, repeat the plain lines")
    parser.add_argument("--no-color", action="store_true", help="use no colours, as NO_COLOR does")


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    daemon = await find_daemon(options)
    now = await daemon.status()
    if not options.watch:
        print(now.model_dump_json(indent=2) if options.json else _as_text(now))
    elif options.json or options.plain or is_dumb_terminal() or not screen_size():
        await _repeat(daemon, now, options.json)
    else:
        await _show_view(daemon, now, stop)
    return 0


async def _show_view(daemon: Daemon, now: Snapshot, stop: asyncio.Event) -> None:
    from poolclient.cli.terminal import remote

    on_reload_signal(stop.set)  # That signal is also the terminal's hang-up.
    await remote.show(daemon, now, stop)


async def _repeat(daemon: Daemon, now: Snapshot, as_json: bool) -> NoReturn:
    """Print the status at intervals. While the daemon does not answer, say so on stderr."""
    latest: Snapshot | None = now
    while True:
        if latest:
            print(latest.model_dump_json() if as_json else _as_text(latest) + "\n", flush=True)
        await asyncio.sleep(REPEAT_SECONDS)
        try:
            latest = await daemon.status()
        except FatalError as error:
            latest = None
            print(printable(f"poolclient: {error}", LONGEST_LINE), file=sys.stderr)


def _as_text(now: Snapshot) -> str:
    lines = [printable(line, LONGEST_LINE) for line in _summary(now)]
    lines += ["", *format_table(POOL_HEADINGS, map(_pool_row, now.pools))]
    lines += ["", *format_table(DEVICE_HEADINGS, map(_device_row, now.devices))]
    lines += [printable(line, LONGEST_LINE) for line in describe_stopped_devices(now)]
    return "\n".join(lines)


def _summary(now: Snapshot) -> Iterator[str]:
    state = f"{now.state} ({now.reason})" if now.reason else now.state
    yield f"poolclient '{now.name}', up {format_duration(now.uptime)}: {state}"
    yield from (f"rate    {line}" for line in describe_rates(now))
    yield f"shares  {describe_shares(now)}"
    yield from (f"power   {line}" for line in describe_power(now))
    if now.mqtt:
        link = "connected" if now.mqtt.connected else now.mqtt.error or "connecting"
        yield f"mqtt    {now.mqtt.url}: {link}"
    if now.reload_error:
        yield f"the last reload failed: {now.reload_error}"
    yield from describe_prospects(now)
    yield from (f"hold    {line}" for line in describe_holds(now))
    yield from (f"schedule {line}" for line in describe_schedule(now))
    for problem in now.problems:
        yield f"{problem.severity:7} {problem.message} (for {format_duration(problem.seconds)})"


def _pool_row(pool: PoolStatus) -> tuple[object, ...]:
    trouble = pool.unusable or pool.error
    return (
        pool.url,
        pool.algorithm,
        f"{pool.state}: {trouble}" if trouble else pool.state,
        f"{pool.difficulty:g}" if pool.difficulty else "-",
        pool.shares.accepted,
        ",".join(map(str, pool.devices)) or "-",
        ",".join(map(str, pool.open_to)) or "-",
    )


def _device_row(device: DeviceStatus) -> tuple[object, ...]:
    return (
        f"{device.number} {device.board}",
        device.state,
        format_rate(device.hashrate),
        "unknown" if device.temperature is None else f"{device.temperature:.0f} °C",
        "unknown" if device.power is None else f"{device.power:.0f} W",
        device.hardware_errors,
        device.faults,
        device.algorithm or "-",
    )
