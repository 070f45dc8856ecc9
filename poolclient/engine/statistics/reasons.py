"""Says in words why the rig, a device or a pool is not mining."""

from collections.abc import Sequence

from poolclient.engine.statistics.records import DeviceRecord, Records
from poolclient.events import DeviceReport, PoolReport
from poolclient.model.snapshot import HoldStatus, PauseReason, ScheduleStatus, State
from poolclient.model.states import OPERATOR, DeviceState, Limits


def pause_reasons(records: Records) -> list[PauseReason]:
    """List the reasons why the whole rig is paused.

    They are derived from the present state each time, so that no reason outlives its cause.
    """
    unusable = DeviceState.FAILED, DeviceState.UNFIT
    usable = [device for device in records.devices.values() if device.report.state not in unusable]
    limits = records.limits
    holds = {hold.name for hold in limits.holds}
    causes = {
        PauseReason.OPERATOR: OPERATOR in holds,
        PauseReason.HOLD: bool(holds - {OPERATOR}),
        PauseReason.SCHEDULE: limits.schedule is not None and not limits.schedule.is_open,
        PauseReason.POWER: limits.allow_no_power,
        PauseReason.TEMPERATURE: bool(usable) and all(device.hot for device in usable),
    }
    return [reason for reason, applies in causes.items() if applies]


def _in_words(reason: PauseReason, limits: Limits) -> str:
    match reason:
        case PauseReason.OPERATOR:
            return "the operator paused it"
        case PauseReason.HOLD:
            names = ", ".join(f"'{hold.name}'" for hold in limits.holds if hold.name != OPERATOR)
            return f"it is held by {names}"
        case PauseReason.SCHEDULE:
            until = limits.schedule and limits.schedule.until
            return "it is outside its schedule" + (f" until {until}" if until else "")
        case PauseReason.POWER:
            return "its power target is 0"
        case PauseReason.TEMPERATURE:
            return "every device is cooling down"


def hold_statuses(limits: Limits, now: float) -> list[HoldStatus]:
    return [
        HoldStatus(
            name=hold.name,
            held_for=max(now - hold.since, 0),
            seconds_left=None if hold.until is None else max(hold.until - now, 0),
        )
        for hold in limits.holds
    ]


def schedule_status(limits: Limits) -> ScheduleStatus | None:
    if limits.schedule is None:
        return None
    periods = [str(period) for period in limits.schedule.schedule.periods]
    return ScheduleStatus(periods=periods, next_change=limits.schedule.next_change)


def rig_state(records: Records) -> tuple[State, str | None]:
    """Return the state of the rig as a whole and, unless it is mining, the reason why not."""
    if reasons := pause_reasons(records):
        return State.PAUSED, ", and ".join(_in_words(reason, records.limits) for reason in reasons)
    everyone = [device.report for device in records.devices.values()]
    if all(device.state is DeviceState.UNFIT for device in everyone):
        return State.IDLE, _errors_of(everyone)
    with_a_pool = {number for pool in records.reports for number in pool.devices}
    if not with_a_pool:
        troubles = ((pool, why_unusable(records, pool) or pool.error) for pool in records.reports)
        listed = "; ".join(f"{pool.url}: {trouble}" for pool, trouble in troubles if trouble)
        return State.CONNECTING, listed or "no pool has sent a job yet"
    routed = [device for device in everyone if device.number in with_a_pool]
    states = {device.state for device in routed}
    if DeviceState.MINING in states:
        return State.MINING, None
    if DeviceState.PREPARING in states:
        return State.STARTING, "the devices are building and testing their kernels"
    if DeviceState.IDLE not in states:
        return State.STARTING, _errors_of(routed)
    if any(pool.job and pool.job.is_solved for pool in records.reports):
        return State.IDLE, "our block is on its way to the node"
    return State.IDLE, "the job has no nonces left"


def _errors_of(devices: Sequence[DeviceReport]) -> str:
    return "; ".join(f"device {device.number}: {device.error}" for device in devices)


def why_unusable(records: Records, pool: PoolReport) -> str | None:
    """Return why no device could mine a pool even if the pool worked, or None if one could."""
    algorithm, allowed = pool.present_algorithm.label, records.devices_allowed_at(pool)
    if not allowed:
        return "none of its devices is selected"
    if all(algorithm in device.report.unfit for device in allowed):
        numbers = ", ".join(str(device.info.number) for device in allowed)
        return f"{algorithm} does not fit device {numbers}"
    return None


def why_idle(records: Records, device: DeviceRecord) -> str | None:
    """Return why a working device has no pool, naming the trouble with each pool open to it."""
    has_a_pool = any(device.info.number in pool.devices for pool in records.reports)
    if has_a_pool or device.report.state is not DeviceState.IDLE:
        return None
    troubles = []
    for pool in records.reports:
        if not device.info.is_among(pool.allowed):
            continue
        algorithm = pool.present_algorithm.label
        if algorithm in device.report.unfit:
            troubles.append(f"{pool.url}: {algorithm} does not fit")
        else:
            troubles.append(f"{pool.url}: {pool.error or 'no job yet'}")
    return f"none of its pools has work for it ({'; '.join(troubles)})"
