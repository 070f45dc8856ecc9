"""Show a running daemon's status."""

import argparse
import asyncio

import aiohttp
from pydantic import ValidationError

from poolclient.cli.arguments import Parser, settings_from
from poolclient.cli.daemon import NoDaemonError, NotPoolclientError, daemon_address
from poolclient.cli.output import print_table
from poolclient.config.values import Address
from poolclient.model.snapshot import DeviceStatus, PoolStatus, Snapshot
from poolclient.model.text import format_duration, format_rate, printable
from poolclient.outputs.log import (
    describe_power,
    describe_prospects,
    describe_rates,
    describe_shares,
    describe_stopped_devices,
)
from poolclient.outputs.routes import STATUS_ROUTE

TIMEOUT = aiohttp.ClientTimeout(total=5)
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


async def fetch(address: Address) -> Snapshot:
    url = f"http://{address}{STATUS_ROUTE}"
    try:
        async with aiohttp.request("GET", url, timeout=TIMEOUT, allow_redirects=False) as response:
            return Snapshot.model_validate_json(await response.read())
    except (aiohttp.ClientError, TimeoutError):
        raise NoDaemonError(address) from None
    except ValidationError:
        raise NotPoolclientError(address) from None


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    now = await fetch(daemon_address(settings_from(options).http))
    if options.json:
        print(now.model_dump_json(indent=2))
        return 0

    state = f"{now.state} ({now.reason})" if now.reason else now.state
    print(printable(f"poolclient '{now.name}', up {format_duration(now.uptime)}: {state}", 1000))
    for line in describe_rates(now):
        print(printable(f"rate    {line}", 1000))
    print(f"shares  {describe_shares(now)}")
    for line in describe_power(now):
        print(f"power   {line}")
    if now.mqtt:
        link = "connected" if now.mqtt.connected else now.mqtt.error or "connecting"
        print(printable(f"mqtt    {now.mqtt.url}: {link}", 1000))
    if now.reload_error:
        print(printable(f"the last reload failed: {now.reload_error}", 1000))
    print(*describe_prospects(now), "", sep="\n")
    print_table(POOL_HEADINGS, [_pool_row(pool) for pool in now.pools])
    print()
    print_table(DEVICE_HEADINGS, [_device_row(device) for device in now.devices])
    for line in describe_stopped_devices(now):
        print(printable(line, 1000))
    return 0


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
