"""Builds the snapshot, which every output renders, from the statistics' counters and meters."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from poolclient import __version__
from poolclient.engine.statistics.meter import LONGEST_WINDOW
from poolclient.engine.statistics.reasons import (
    hold_statuses,
    pause_reasons,
    rig_state,
    schedule_status,
    why_idle,
    why_unusable,
)
from poolclient.engine.statistics.records import DeviceRecord, PoolRecord, Records
from poolclient.events import PoolReport
from poolclient.model.job import ShareStatus
from poolclient.model.snapshot import (
    AlgorithmStatus,
    BrokerStatus,
    DeviceStatus,
    PoolStatus,
    PowerStatus,
    Problem,
    Rates,
    Shares,
    Snapshot,
    TotalRates,
    TotalShares,
)
from poolclient.model.states import DeviceState
from poolclient.model.text import printable

SLOW_BATCH_SECONDS = 1
POWER_SECONDS = 5


def take_snapshot(
    records: Records, problems: list[Problem], name: str, uptime: float, now: float
) -> Snapshot:
    state, reason = rig_state(records)
    rates = rates_of(list(records.devices.values()), now)
    pools = [_pool(records, report, now) for report in records.reports]
    devices = [_device(records, device, now) for device in records.devices.values()]
    algorithms = [_algorithm(records, algorithm, now) for algorithm in records.algorithms]
    accepted_rate = sum(each.hashrates.accepted for each in algorithms)
    broker = records.broker
    return Snapshot(
        name=name,
        version=__version__,
        uptime=uptime,
        state=state,
        reason=reason,
        hashrate=rates.last_10s,
        hashrates=TotalRates(**dict(rates), accepted=accepted_rate),
        hashes=sum(each.hashes for each in algorithms),
        accepted_hashes=sum(each.accepted_hashes for each in algorithms),
        shares=TotalShares(**_counts(records.shares), hardware_errors=records.hardware_errors),
        shares_found=records.found,
        shares_pending=records.found - records.shares.total(),
        blocks=records.blocks,
        reload_error=records.reload_error and printable(records.reload_error, 1000),
        seconds_to_block=next(filter(None, (pool.seconds_to_block for pool in pools)), None),
        pools=pools,
        devices=devices,
        algorithms=[each for each in algorithms if each.devices or each.hashes],
        pause_reasons=pause_reasons(records),
        power=_power(records, devices),
        mqtt=BrokerStatus(**asdict(broker)) if broker.url else None,
        problems=problems,
        holds=hold_statuses(records.limits, now),
        schedule=schedule_status(records.limits),
    )


def rates_of(devices: Sequence[DeviceRecord], now: float) -> Rates:
    def over(window: float) -> float:
        return sum(device.rate.rate(window, now) for device in devices)

    return Rates(last_10s=over(10), last_1m=over(60), last_15m=over(LONGEST_WINDOW))


def _counts(shares: Mapping[ShareStatus, int]) -> dict[str, int]:
    return {status.value: shares.get(status, 0) for status in ShareStatus}


def _algorithm(records: Records, name: str, now: float) -> AlgorithmStatus:
    record, devices = records.algorithms[name], records.devices_on(name)
    rates = rates_of(devices, now)
    accepted_rate = record.accepted_rate.rate(LONGEST_WINDOW, now) if devices else 0
    return AlgorithmStatus(
        algorithm=name,
        devices=[device.info.number for device in devices],
        hashrate=rates.last_10s,
        hashrates=TotalRates(**dict(rates), accepted=accepted_rate),
        hashes=round(record.hashes),
        accepted_hashes=round(record.accepted_hashes),
    )


def _pool(records: Records, report: PoolReport, now: float) -> PoolStatus:
    record, job = records.pools.get(report.number) or PoolRecord(), report.job
    network = job.network_target if job else None
    rates = rates_of(records.devices_at(report), now)
    seconds_to_block = None
    if network and rates.last_1m:
        seconds_to_block = network.expected_hashes / rates.last_1m
    return PoolStatus(
        url=report.url,
        redirected_to=report.redirected_to,
        user=printable(report.user),
        algorithm=report.present_algorithm.name,
        state=report.state,
        error=report.error,
        job=printable(job.id) if job else None,
        difficulty=float(job.difficulty) if job else None,
        height=job.height if job else None,
        network_difficulty=network.difficulty if network else None,
        best_share=record.best.difficulty if record.best else None,
        connections=report.connections,
        last_delay=record.delay,
        shares=Shares(**_counts(record.shares)),
        chosen=report.chosen,
        failures=report.failures,
        connected_for=now - report.ready_since if job and report.ready_since is not None else None,
        since_last_share=None if record.last_accepted is None else now - record.last_accepted,
        difficulties={status: record.difficulties.get(status, 0) for status in ShareStatus},
        refusals=record.rejections,
        devices=list(report.devices),
        hashrate=rates.last_10s,
        seconds_to_block=seconds_to_block,
        open_to=[device.info.number for device in records.devices_allowed_at(report)],
        unusable=why_unusable(records, report),
    )


def _device(records: Records, device: DeviceRecord, now: float) -> DeviceStatus:
    report, rates = device.report, rates_of([device], now)
    is_slow = device.batch_done and device.rate.updated - device.batch_began >= SLOW_BATCH_SECONDS
    is_mining = report.state is DeviceState.MINING
    places = (place for place, pool in enumerate(records.reports) if report.number in pool.devices)
    return DeviceStatus(
        number=report.number,
        name=device.info.name,
        board=device.info.board,
        state=DeviceState.PAUSED if is_mining and not device.duty else report.state,
        error=report.error,
        pid=report.pid,
        hashrate=rates.last_10s,
        hashrates=rates,
        hashes=round(device.hashes),
        batch_progress=device.batch_done if is_slow and is_mining else None,
        hardware_errors=device.hardware_errors,
        faults=device.faults,
        shares=Shares(**_counts(device.shares)),
        pci_address=device.info.pci_address,
        duty=device.duty,
        hot=device.hot,
        sensors=sorted(device.sensors),
        temperature=device.reading.temperature,
        power=_watts(device),
        energy=device.joules.total if "power" in device.sensors else None,
        fan=device.reading.fan,
        fan_rpm=device.reading.fan_rpm,
        algorithm=report.algorithm,
        pool=next(places, None),
        unfit=dict(report.unfit),
        dataset_progress=report.dataset_progress,
        reason=why_idle(records, device),
        memory_released=report.state is DeviceState.PAUSED,
    )


def _watts(device: DeviceRecord) -> float | None:
    """Return the device's power draw, or None if it has no power reading.

    The draw is averaged over a few seconds, since a device whose duty is below 1 works in bursts.
    """
    if not device.reading.has_power:
        return None
    return device.joules.rate(POWER_SECONDS, device.read_at) or device.reading.power


def _power(records: Records, devices: Sequence[DeviceStatus]) -> PowerStatus:
    draws, limits = [device.power for device in devices], records.limits
    has_sensors = all("power" in device.sensors for device in devices)
    return PowerStatus(
        watts=None if None in draws else sum(filter(None, draws)),
        energy=records.joules if has_sensors else None,
        target_watts=limits.watts,
        target_duty=limits.duty,
        is_fallback=limits.is_fallback,
        temperature_limit=limits.temperature,
        has_sensors=has_sensors,
    )
