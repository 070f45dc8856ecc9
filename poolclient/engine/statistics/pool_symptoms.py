"""Finds what is wrong with the pools at this instant, and words its cause and its cure."""

from collections.abc import Iterator

from poolclient.engine.statistics.problems import Symptom
from poolclient.engine.statistics.reasons import pause_reasons
from poolclient.engine.statistics.records import DeviceRecord, PoolRecord, Records
from poolclient.engine.statistics.share_checks import RejectionCheck, Tally
from poolclient.events import PoolReport
from poolclient.model.problems import ProblemKind
from poolclient.model.snapshot import Severity
from poolclient.model.states import DeviceState, PoolState
from poolclient.model.text import printable

OUTAGE_SECONDS, BACKUP_SECONDS = 10, 5
"""An outage that is shorter than this, such as a reconnection, is no problem."""
LINGER_SECONDS = 5
LOW_RATE_SECONDS = 300
"""A fast rig can lose a significant number of shares in a moment, so a low rate must also last."""
NEARLY_ALL = 0.9
LONGEST_QUOTE, MOST_POOLS_NAMED = 120, 3


class PoolSymptoms:
    def __init__(self, records: Records, now: float) -> None:
        self._records, self._now = records, now
        self._ranked = sorted(records.reports, key=lambda pool: not pool.chosen)
        self._fail_shares = {
            pool.number for pool in records.reports if self._record(pool).fails_shares(now)
        }
        """The numbers of the pools that reject or ignore shares.

        Failover keeps dropping such a pool. That is part of its problem, and not a further one.
        """

    def __iter__(self) -> Iterator[Symptom]:
        yield from self._outages()
        for pool in self._ranked:
            if pool.number in self._fail_shares:
                yield from self._share_trouble(pool)
            else:
                yield from self._failover(pool)
                yield from self._low_rate(pool)

    def _record(self, pool: PoolReport) -> PoolRecord:
        return self._records.pools.get(pool.number) or PoolRecord()

    def _pools_of(self, device: DeviceRecord) -> list[PoolReport]:
        """List the pools that the device may and can mine, by priority."""
        return [
            pool
            for pool in self._ranked
            if device.info.is_among(pool.allowed)
            and pool.present_algorithm.label not in device.report.unfit
        ]

    def _works(self, pool: PoolReport) -> bool:
        return pool.state is PoolState.CONNECTED and pool.number not in self._fail_shares

    def _outages(self) -> Iterator[Symptom]:
        """Yield one symptom if no pool works, or else one for each device that has no pool."""
        if not any(map(self._works, self._ranked)):
            if causes := self._failures(self._ranked):
                message = f"No pool works: {causes}. Check the address, the login and the network."
                yield _outage(ProblemKind.NO_POOL, message)
            return
        for number, device in self._records.devices.items():
            pools = self._pools_of(device)
            if not any(map(self._works, pools)) and (causes := self._failures(pools)):
                message = f"No pool works for {device.info}: {causes}. Give it a backup pool."
                yield _outage(ProblemKind.DEVICE_IDLE, message, number)

    def _failures(self, pools: list[PoolReport]) -> str:
        failed = [pool for pool in pools if pool.error and pool.number not in self._fail_shares]
        causes = [f"{pool.url}: {_quote(pool.error)}" for pool in failed[:MOST_POOLS_NAMED]]
        if others := failed[MOST_POOLS_NAMED:]:
            causes.append(f"and {len(others)} more")
        return "; ".join(causes)

    def _use_of_backups(self, pool: PoolReport) -> str | None:
        """Name the pools that devices are routed to although they would prefer this one.

        A pause changes only the words, so that it neither ends a problem nor begins one.
        """
        backups, states = [], set()
        for number, device in self._records.devices.items():
            pools = self._pools_of(device)
            numbers = [each.number for each in pools]
            if pool.number in numbers:
                later = pools[numbers.index(pool.number) + 1 :]
                if urls := [each.url for each in later if number in each.devices]:
                    backups += urls
                    states.add(device.report.state)
        if not backups:
            return None
        is_mining = DeviceState.MINING in states and not pause_reasons(self._records)
        use = "Mining at" if is_mining else "Connected to"
        return f"{use} the backup {' and '.join(dict.fromkeys(backups))}"

    def _failover(self, pool: PoolReport) -> Iterator[Symptom]:
        if not (pool.error and (use := self._use_of_backups(pool))):
            return
        if pool.state is PoolState.PROBING:
            cure = "It answers again, and mining returns to it once it is steady."
        else:
            cure = "Check that pool; mining returns to it when it works."
        cause = f"because {pool.url} failed: {_quote(pool.error)}"
        yield Symptom(
            ProblemKind.BACKUP_POOL,
            Severity.WARNING,
            f"{use}, {cause}. {cure}",
            pool.number,
            delay=BACKUP_SECONDS,
            linger=LINGER_SECONDS,
        )

    def _is_spare(self, pool: PoolReport) -> bool:
        """Tell whether a pool is on standby because all its devices have pools that work."""
        served = {number for each in self._ranked if self._works(each) for number in each.devices}
        allowed = self._records.devices_allowed_at(pool)
        waiting = [each for each in allowed if each.info.number not in served]
        return pool.state is PoolState.STANDBY and not any(map(self._pools_of, waiting))

    def _share_trouble(self, pool: PoolReport) -> Iterator[Symptom]:
        if self._is_spare(pool):
            return
        record = self._record(pool)
        if record.answer_check.has_failed(self._now):
            message = (
                f"{pool.url} gives jobs but answers no shares, so it may not pay for them. "
                "Try another of its servers, or another pool."
            )
            kind, severity = ProblemKind.SHARES_IGNORED, Severity.ERROR
        else:
            check = record.rejection_check
            message = _describe_rejections(pool, check)
            kind = ProblemKind.SHARES_REJECTED
            severity = Severity.ERROR if check.fraction >= NEARLY_ALL else Severity.WARNING
        if pool.error and pool.job is None and not pool.failed_over_shares:
            message += f" Now its connection fails too: {_quote(pool.error)}."
        if use := self._use_of_backups(pool):
            message += f" {use} meanwhile."
        yield Symptom(kind, severity, message, pool.number)

    def _low_rate(self, pool: PoolReport) -> Iterator[Symptom]:
        check = self._record(pool).rate_check
        if check.has_failed and not self._is_spare(pool):
            message = _describe_low_rate(pool, check.tally)
            kind = ProblemKind.LOW_POOL_RATE
            yield Symptom(kind, Severity.WARNING, message, pool.number, delay=LOW_RATE_SECONDS)


def _outage(kind: ProblemKind, message: str, device: int | None = None) -> Symptom:
    return Symptom(
        kind, Severity.ERROR, message, device=device, delay=OUTAGE_SECONDS, linger=LINGER_SECONDS
    )


def _quote(text: str | None) -> str:
    return printable(text or "no reason given", LONGEST_QUOTE)


def _describe_rejections(pool: PoolReport, check: RejectionCheck) -> str:
    if check.is_of_a_block:
        cure = "Check the algorithm and the payout address, and read the node's log."
        return f'{pool.url} rejected our block: "{_quote(check.reason)}". {cure}'
    if check.fraction == 1:
        amount = "every share"
    else:
        amount = "nearly every share" if check.fraction >= NEARLY_ALL else "many shares"
    if check.is_mostly_stale:
        cure = "They arrive too late, so check the network or use a nearer server."
    elif pool.advice:
        cure = pool.advice[0].upper() + pool.advice[1:] + "."
    else:
        cure = "Check your account at the pool, or use another pool."
    return f'{pool.url} rejects {amount}: "{_quote(check.reason)}". {cure}'


def _describe_low_rate(pool: PoolReport, tally: Tally) -> str:
    credited = max(tally.found - tally.lost, 0)
    if tally.lost >= tally.expected - tally.found:
        cure = "The rest were rejected or discarded: try a higher difficulty or a nearer server."
    else:
        cure = "The devices miss shares: lower any overclock, and undo any tuning by hand."
    return (
        f"{pool.url} got {credited} good shares where our hashrate should give "
        f"{tally.expected:.0f}, which is too few to be luck. {cure}"
    )
