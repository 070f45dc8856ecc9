"""The live view's tables of devices and pools."""

import re
from collections.abc import Callable

from rich.text import Text

from poolclient.cli.terminal.lines import (
    ACCENT,
    BAD,
    FAINT,
    GOOD,
    STRONG,
    WARNING,
    Column,
    plain,
    table,
)
from poolclient.model.snapshot import DeviceStatus, PoolStatus, Snapshot
from poolclient.model.states import DeviceState, PoolState
from poolclient.model.text import format_rate

DEVICE_STYLES = {
    DeviceState.MINING: GOOD,
    DeviceState.PREPARING: ACCENT,
    DeviceState.IDLE: WARNING,
    DeviceState.PAUSED: WARNING,
}
POOL_STYLES = {PoolState.CONNECTED: GOOD, PoolState.STANDBY: FAINT, PoolState.FAILED: BAD}
BRANDS = re.compile(r"\((R|TM)\)|\b(NVIDIA|GeForce|AMD|Radeon)(\(TM\))? (?!\(?Graphics)")
WIDE_SCREEN = 100
"""From this many columns, devices have their whole names, and their fans are shown."""
NEAR_THE_LIMIT = 5
"""A temperature is marked from this many degrees below the limit."""


def format_efficiency(hashrate: float, watts: float) -> str:
    return format_rate(hashrate / watts).replace("/s", "/J")


def count(number: int, style: str) -> Text:
    """Return a count that stands out only if it is not 0."""
    return plain(number, style if number else FAINT)


def device_table(now: Snapshot, width: int, height: int) -> list[Text]:
    """Return the table in `height` lines. If they are too few, devices in trouble come first."""
    devices, left_out = now.devices, 0
    if len(devices) >= height:
        troubled = {problem.device for problem in now.problems}
        by_need = sorted(devices, key=lambda each: each.number not in troubled)
        devices = sorted(by_need[: max(height - 2, 0)], key=lambda each: each.number)
        left_out = len(now.devices) - len(devices)
    lines = table(_device_columns(now, devices, width >= WIDE_SCREEN), width)
    if left_out:
        lines.append(plain(f"and {left_out} more, which 'poolclient status' lists", FAINT))
    return lines[-height:]


def _device_columns(now: Snapshot, devices: list[DeviceStatus], is_wide: bool) -> list[Column]:
    def column(
        heading: str, rank: int, cell: Callable[[DeviceStatus], Text], **how: bool
    ) -> Column:
        return Column([plain(heading, FAINT), *map(cell, devices)], rank, **how)

    def number(heading: str, rank: int, cell: Callable[[DeviceStatus], Text]) -> Column:
        return column(heading, rank, cell, is_number=True)

    def name(device: DeviceStatus) -> Text:
        return plain(device.board if is_wide else BRANDS.sub("", device.board))

    has_fans = is_wide and any(device.fan is not None for device in devices)
    limit = now.power.temperature_limit
    columns = [
        number("#", 0, lambda device: plain(device.number, FAINT)),
        column("device", 5, name, is_name=True),
        now.is_mixed and column("algorithm", 3, lambda device: plain(device.algorithm or "-")),
        column("state", 2, _device_state),
        number("rate", 1, lambda device: plain(format_rate(device.hashrate), STRONG)),
        number("temp", 4, lambda device: _temperature(device, limit)),
        has_fans and number("fan", 11, lambda device: _reading("{:.0%}", device.fan)),
        number("power", 7, lambda device: _reading("{:.0f} W", device.power)),
        number("efficiency", 8, _efficiency),
        number("acc", 6, lambda device: count(device.shares.accepted, GOOD)),
        number("rej", 9, lambda device: count(device.shares.rejected, BAD)),
        number("hw", 10, lambda device: count(device.hardware_errors, BAD)),
    ]
    return [each for each in columns if each]


def _device_state(device: DeviceStatus) -> Text:
    style = DEVICE_STYLES.get(device.state, BAD)
    if device.dataset_progress is not None:
        return plain(f"dataset {device.dataset_progress:.0%}", style)
    if device.hot and device.state is DeviceState.PAUSED:
        return plain("cooling", style)
    if device.batch_progress is not None and device.state is DeviceState.MINING:
        return plain(f"mining {device.batch_progress:.0%}", style)
    return plain(device.state, style)


def _reading(form: str, value: float | None, style: str = "") -> Text:
    return plain("-", FAINT) if value is None else plain(form.format(value), style)


def _temperature(device: DeviceStatus, limit: float | None) -> Text:
    style = ""
    if device.hot:
        style = BAD
    elif limit and device.temperature and device.temperature >= limit - NEAR_THE_LIMIT:
        style = WARNING
    return _reading("{:.0f}°C", device.temperature, style)


def _efficiency(device: DeviceStatus) -> Text:
    # After a pause the power falls at once and the rate over 10 s, so their ratio would mislead.
    if device.state is DeviceState.MINING and device.power and device.hashrate:
        return plain(format_efficiency(device.hashrate, device.power))
    return plain("-", FAINT)


def pool_table(now: Snapshot, width: int, height: int) -> list[Text]:
    """Return a line for each pool. If `height` is too small, those being mined come first."""
    by_need = sorted(enumerate(now.pools), key=lambda each: (not each[1].devices, each[0]))
    pools = dict(sorted(by_need[:height], key=lambda each: each[0]))
    has_one_algorithm = len({pool.algorithm for pool in now.pools}) == 1

    def column(rank: int, cell: Callable[[PoolStatus], Text], **how: bool) -> Column:
        return Column([cell(pool) for pool in pools.values()], rank, **how)

    def address(pool: PoolStatus) -> Text:
        url = pool.url if width >= WIDE_SCREEN else pool.url.rpartition("://")[2]
        return plain(url, "" if pool.devices else FAINT)

    labels = [plain(f"pool {place}".ljust(7), FAINT) for place in pools]
    columns = [
        Column(labels, 0),
        column(1, address, is_name=True),
        column(2, _pool_state),
        column(3, lambda pool: plain("" if has_one_algorithm else pool.algorithm)),
        column(4, lambda pool: _while_mined(pool, "difficulty {:.4g}", pool.difficulty)),
        column(5, _delay, is_number=True),
    ]
    return table(columns, width) if pools else []


def _pool_state(pool: PoolStatus) -> Text:
    if pool.unusable:
        return plain("unusable", BAD)
    state = plain(pool.state, POOL_STYLES.get(pool.state, ACCENT))
    return state + plain(", chosen") if pool.chosen else state


def _while_mined(pool: PoolStatus, form: str, value: float | None) -> Text:
    return plain(form.format(value) if pool.devices and value is not None else "")


def _delay(pool: PoolStatus) -> Text:
    return _while_mined(pool, "{:.0f} ms", pool.last_delay and 1000 * pool.last_delay)
