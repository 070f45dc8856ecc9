"""Keeps all the statistics: it turns events into counters, and counters into a snapshot."""

from collections.abc import Callable, Sequence

from poolclient.engine.statistics.meter import Meter
from poolclient.engine.statistics.pool_symptoms import PoolSymptoms
from poolclient.engine.statistics.problems import ProblemList
from poolclient.engine.statistics.records import DeviceRecord, Records
from poolclient.engine.statistics.rig_symptoms import control_symptoms, device_symptoms
from poolclient.engine.statistics.summary import rates_of, take_snapshot
from poolclient.events import (
    BestHashFound,
    BrokerChanged,
    DeviceFault,
    DeviceReport,
    DevicesListed,
    DutyChanged,
    Event,
    HardwareError,
    HashesDone,
    HitsDiscarded,
    LimitsChanged,
    PoolReport,
    PoolsChanged,
    ReloadFinished,
    SensorRead,
    ShareFound,
    ShareSettled,
)
from poolclient.model.device import DeviceInfo
from poolclient.model.job import Outcome, ShareStatus
from poolclient.model.snapshot import Snapshot
from poolclient.model.states import DeviceState

REMEMBERED_POOLS = 256
"""The counters of this many pools are kept, counting those that reloads have removed."""
REVIEW_SECONDS = 0.5
FREQUENT_EVENTS = HashesDone, ShareFound, ShareSettled, HitsDiscarded, SensorRead, DutyChanged
"""These can come in floods, so they cause a review of the problems only every REVIEW_SECONDS."""


class Statistics:
    def __init__(self, started: float, wall_clock: Callable[[], float] = float) -> None:
        """`wall_clock` gives the Unix time. It only dates the problems, and judges nothing."""
        self._started, self._records = started, Records()
        self._problems, self._reviewed = ProblemList(wall_clock), started

    @property
    def good_shares(self) -> int:
        """The number of shares that were accepted, or delivered to a pool that never answers."""
        return self._records.shares[ShareStatus.ACCEPTED] + self._records.delivered

    def snapshot(self, name: str, now: float) -> Snapshot:
        records = self._records
        problems = self._problems.listed(records.reports, records.devices, now)
        return take_snapshot(records, problems, name, now - self._started, now)

    def hashrate_at(self, pool: int, now: float) -> float:
        reports = (report for report in self._records.reports if report.number == pool)
        return sum(rates_of(self._records.devices_at(report), now).last_10s for report in reports)

    def record(self, event: Event, now: float) -> None:
        self._record_for_the_rig(event, now)
        self._record_for_a_device(event, now)
        if now - self._reviewed >= REVIEW_SECONDS or not isinstance(event, FREQUENT_EVENTS):
            self._review(now)

    def _review(self, now: float) -> None:
        """Update the problems. The router publishes twice a second, so this is never overdue."""
        records, self._reviewed = self._records, now
        symptoms = [*PoolSymptoms(records, now), *control_symptoms(records, now)]
        for device in records.devices.values():
            symptoms += device_symptoms(records, device, now)
        self._problems.update(symptoms, now)

    def _record_for_the_rig(self, event: Event, now: float) -> None:
        records = self._records
        match event:
            case HashesDone(_, algorithm, count):
                records.algorithms[algorithm].hashes += count
            case ShareFound(share):
                records.found += 1
                records.pools[share.job.pool].add_share(share, now)
            case ShareSettled(outcome):
                self._settle(outcome, now)
            case HitsDiscarded(job, count):
                records.found += count
                records.shares[ShareStatus.DISCARDED] += count
                records.pools[job.pool].add_discarded_hits(count)
            case HardwareError():
                records.hardware_errors += 1
            case BestHashFound(pool, reached):
                records.pools[pool].best = reached
            case SensorRead(joules=joules):
                records.joules += joules or 0
            case PoolsChanged(reports):
                self._list_pools(reports, now)
            case DevicesListed(devices):
                self._list_devices(devices)
            case LimitsChanged(limits):
                records.limits = limits
            case ReloadFinished(error):
                records.reload_error = error
            case BrokerChanged():
                records.broker = event

    def _record_for_a_device(self, event: Event, now: float) -> None:
        """Update one device's record. Ignore late events from a device that a reload removed."""
        devices = self._records.devices
        match event:
            case HashesDone(number) if number in devices:
                self._expect_shares(devices[number], event)
                devices[number].add_hashes(event, now)
            case ShareSettled(outcome) if outcome.share.device in devices:
                devices[outcome.share.device].shares[outcome.status] += 1
            case DeviceReport(number) if number in devices:
                self._take_report(devices[number], event, now)
            case DeviceFault(number) if number in devices:
                devices[number].faults += 1
            case HardwareError(number) if number in devices:
                devices[number].add_hardware_error(now)
            case SensorRead(number) if number in devices:
                devices[number].add_reading(event, now)
            case DutyChanged(number, duty, is_hot) if number in devices:
                devices[number].duty, devices[number].hot = duty, is_hot

    def _expect_shares(self, device: DeviceRecord, done: HashesDone) -> None:
        """Tell the rate check of the device's pool how many shares these hashes should find."""
        hashes = device.take_searched_hashes(done)
        for report in self._records.reports:
            job = report.job if done.device in report.devices else None
            if job and job.algorithm.name == done.algorithm and not job.is_solo:
                check = self._records.pools[report.number].rate_check
                check.expect(hashes / job.target.expected_hashes)

    def _settle(self, outcome: Outcome, now: float) -> None:
        records, job = self._records, outcome.share.job
        records.shares[outcome.status] += 1
        records.pools[job.pool].add(outcome, now)
        if outcome.delivered:
            records.delivered += 1
        if outcome.status is ShareStatus.ACCEPTED:
            algorithm = records.algorithms[job.algorithm.name]
            algorithm.accepted_hashes += job.target.expected_hashes
            algorithm.accepted_rate.add(job.target.expected_hashes, now)
            if outcome.share.is_block:
                records.blocks += 1

    def _take_report(self, device: DeviceRecord, report: DeviceReport, now: float) -> None:
        """Store a device's report, and reset its hashrate meter if its algorithm has changed.

        The meter's clock starts when the device begins to mine, so preparation does not count.
        """
        records, algorithm = self._records, report.algorithm
        if algorithm != device.report.algorithm:
            device.rate, device.batch_done = Meter(), 0
            if algorithm and not records.devices_on(algorithm):
                records.algorithms[algorithm].accepted_rate = Meter()
        device.report = report
        if algorithm and report.state is DeviceState.MINING:
            device.rate.start(now)
            records.algorithms[algorithm].accepted_rate.start(now)

    def _list_pools(self, reports: tuple[PoolReport, ...], now: float) -> None:
        self._records.reports, pools = reports, self._records.pools
        for report in reports:
            check = pools[report.number].answer_check
            check.answers_in_batches = report.answers_in_batches
            if report.job is None:
                check.end_connection(now)
        if len(pools) > REMEMBERED_POOLS:
            removed = set(pools) - {report.number for report in reports}
            for number in sorted(removed)[: len(pools) - REMEMBERED_POOLS]:
                del pools[number]

    def _list_devices(self, devices: Sequence[DeviceInfo]) -> None:
        kept = {record.info: record for record in self._records.devices.values()}
        self._records.devices = {
            info.number: kept.get(info) or DeviceRecord(info, DeviceReport(info.number))
            for info in devices
        }
