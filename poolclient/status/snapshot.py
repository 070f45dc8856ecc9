"""All that is known about the daemon now. Every status output renders this and nothing else.

Its JSON form is public: fields may be added, but none is renamed, removed or given a new meaning.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from enum import StrEnum

from pydantic import BaseModel

from poolclient import __version__
from poolclient.core.goal import Goal
from poolclient.core.job import Fate
from poolclient.core.ledger import DeviceRecord, DeviceState, Ledger, PoolRecord, PoolState
from poolclient.core.meter import LONGEST_WINDOW
from poolclient.core.text import printable

SLOW_BATCH_SECONDS = 1
POWER_SECONDS = 5


class State(StrEnum):
    STARTING = "starting"
    CONNECTING = "connecting"
    MINING = "mining"
    IDLE = "idle"
    PAUSED = "paused"


class PauseReason(StrEnum):
    OPERATOR = "operator"
    POWER = "power"
    TEMPERATURE = "temperature"


PAUSES = {
    PauseReason.OPERATOR: "the operator paused it",
    PauseReason.POWER: "its power target is 0",
    PauseReason.TEMPERATURE: "every device is cooling down",
}


class Rates(BaseModel):
    """Hashes a second."""

    last_10s: float
    last_1m: float
    last_15m: float


class TotalRates(Rates):
    accepted: float
    """What the shares accepted in the last 15 minutes imply."""


class Shares(BaseModel):
    accepted: int
    rejected: int
    stale: int
    discarded: int
    unanswered: int


class TotalShares(Shares):
    hardware_errors: int


class PoolStatus(BaseModel):
    url: str
    redirected_to: str | None
    user: str
    algorithm: str
    state: PoolState
    error: str | None
    job: str | None
    difficulty: float | None
    height: int | None
    network_difficulty: float | None
    best_share: float | None
    connections: int
    last_delay: float | None
    shares: Shares
    chosen: bool
    failures: int
    connected_for: float | None
    since_last_share: float | None
    difficulties: dict[Fate, float]
    """The sum over the shares of each fate."""
    refusals: dict[str, int]


class DeviceStatus(BaseModel):
    number: int
    name: str
    state: DeviceState
    error: str | None
    pid: int | None
    hashrate: float
    hashrates: Rates
    hashes: int
    batch_progress: float | None
    """For hashes that take seconds or more, how far along those under way are."""
    hardware_errors: int
    faults: int
    shares: Shares
    pci_address: str | None
    duty: float
    hot: bool
    sensors: list[str]
    temperature: float | None
    power: float | None
    energy: float | None
    fan: float | None


class PowerStatus(BaseModel):
    watts: float | None
    """What all the devices draw, if that is known of each."""
    energy: float | None
    target_watts: float | None
    target_duty: float
    is_fallback: bool
    temperature_limit: float | None
    has_sensors: bool
    """Whether a watt target can be held."""


class BrokerStatus(BaseModel):
    url: str
    connected: bool
    error: str | None


class Snapshot(BaseModel):
    name: str
    version: str
    uptime: float
    state: State
    reason: str | None
    """Why it is not mining."""
    hashrate: float
    hashrates: TotalRates
    hashes: int
    accepted_hashes: int
    shares: TotalShares
    shares_found: int
    shares_pending: int
    blocks: int
    seconds_to_block: float | None
    reload_error: str | None
    pools: list[PoolStatus]
    devices: list[DeviceStatus]
    pause_reasons: list[PauseReason]
    power: PowerStatus
    mqtt: BrokerStatus | None

    @property
    def mined_pool(self) -> PoolStatus | None:
        return next((pool for pool in self.pools if pool.state is PoolState.CONNECTED), None)


def take_snapshot(ledger: Ledger, name: str, started: float, now: float) -> Snapshot:
    state, reason = _state(ledger)
    rates = _rates(ledger.devices, now)
    devices = [_device(device, now) for device in ledger.devices]
    errors = ledger.former_errors + sum(device.hardware_errors for device in ledger.devices)
    return Snapshot(
        name=name,
        version=__version__,
        uptime=now - started,
        state=state,
        reason=reason,
        hashrate=rates["last_10s"],
        hashrates=TotalRates(**rates, accepted=ledger.accepted_work.rate(LONGEST_WINDOW, now)),
        hashes=round(ledger.former_hashes + sum(device.hashes.total for device in ledger.devices)),
        accepted_hashes=round(ledger.accepted_work.total),
        shares=TotalShares(**_counts(ledger.fates), hardware_errors=errors),
        shares_found=ledger.found,
        shares_pending=ledger.pending,
        blocks=ledger.blocks,
        reload_error=ledger.reload_error and printable(ledger.reload_error, 1000),
        seconds_to_block=_seconds_to_block(ledger, rates["last_1m"]),
        pools=[_pool(pool, ledger.best.get(pool.number), now) for pool in ledger.pools],
        devices=devices,
        pause_reasons=_pause_reasons(ledger),
        power=_power(ledger, devices),
        mqtt=BrokerStatus(**asdict(ledger.broker)) if ledger.broker else None,
    )


def _pause_reasons(ledger: Ledger) -> list[PauseReason]:
    """They are worked out afresh each time, so none can outlive its cause."""
    usable = [device for device in ledger.devices if device.state is not DeviceState.FAILED]
    causes = {
        PauseReason.OPERATOR: ledger.limits.paused,
        PauseReason.POWER: ledger.limits.allow_no_power,
        PauseReason.TEMPERATURE: bool(usable) and all(device.hot for device in usable),
    }
    return [reason for reason, holds in causes.items() if holds]


def _state(ledger: Ledger) -> tuple[State, str | None]:
    if reasons := _pause_reasons(ledger):
        return State.PAUSED, ", and ".join(PAUSES[reason] for reason in reasons)
    if all(pool.state is not PoolState.CONNECTED for pool in ledger.pools):
        errors = "; ".join(f"{pool.url}: {pool.error}" for pool in ledger.pools if pool.error)
        return State.CONNECTING, errors or "no pool has sent a job yet"
    devices = {device.state for device in ledger.devices}
    if DeviceState.MINING in devices:
        return State.MINING, None
    if DeviceState.PREPARING in devices:
        return State.STARTING, "the devices are building and testing their kernels"
    if DeviceState.IDLE not in devices:
        return State.STARTING, "; ".join(f"device {d.number}: {d.error}" for d in ledger.devices)
    return State.IDLE, "the job has no nonces left"


def _seconds_to_block(ledger: Ledger, hashrate: float) -> float | None:
    for pool in ledger.pools:
        is_mined = pool.state is PoolState.CONNECTED
        if is_mined and pool.job and pool.job.network_goal and hashrate:
            return pool.job.network_goal.expected_hashes / hashrate
    return None


def _rates(devices: Sequence[DeviceRecord], now: float) -> dict[str, float]:
    windows = {"last_10s": 10, "last_1m": 60, "last_15m": LONGEST_WINDOW}
    return {
        name: sum(device.hashes.rate(window, now) for device in devices)
        for name, window in windows.items()
    }


def _counts(fates: Mapping[Fate, int]) -> dict[str, int]:
    return {fate.value: fates.get(fate, 0) for fate in Fate}


def _pool(pool: PoolRecord, best: Goal | None, now: float) -> PoolStatus:
    network = pool.job.network_goal if pool.job else None
    return PoolStatus(
        url=pool.url,
        redirected_to=pool.redirected_to,
        user=printable(pool.user),
        algorithm=(pool.job or pool).algorithm.name,
        state=pool.state,
        error=pool.error,
        job=printable(pool.job.id) if pool.job else None,
        difficulty=float(pool.job.difficulty) if pool.job else None,
        height=pool.job.height if pool.job else None,
        network_difficulty=network.difficulty if network else None,
        best_share=best.difficulty if best else None,
        connections=pool.connections,
        last_delay=pool.delay,
        shares=Shares(**_counts(pool.fates)),
        chosen=pool.chosen,
        failures=pool.failures,
        connected_for=now - pool.ready_since if pool.job and pool.ready_since is not None else None,
        since_last_share=None if pool.last_accepted is None else now - pool.last_accepted,
        difficulties={fate: pool.difficulties.get(fate, 0) for fate in Fate},
        refusals=pool.refusals,
    )


def _device(device: DeviceRecord, now: float) -> DeviceStatus:
    is_slow = device.batch_done and device.hashes.updated - device.batch_began >= SLOW_BATCH_SECONDS
    rates = Rates(**_rates([device], now))
    is_mining = device.state is DeviceState.MINING
    return DeviceStatus(
        number=device.number,
        name=device.name,
        state=DeviceState.PAUSED if is_mining and not device.duty else device.state,
        error=device.error,
        pid=device.pid,
        hashrate=rates.last_10s,
        hashrates=rates,
        hashes=round(device.hashes.total),
        batch_progress=device.batch_done if is_slow and is_mining else None,
        hardware_errors=device.hardware_errors,
        faults=device.faults,
        shares=Shares(**_counts(device.fates)),
        pci_address=device.pci_address,
        duty=device.duty,
        hot=device.hot,
        sensors=sorted(device.sensors),
        temperature=device.temperature,
        power=_watts(device),
        energy=device.joules.total if "power" in device.sensors else None,
        fan=device.reading.fan,
    )


def _watts(device: DeviceRecord) -> float | None:
    """Averaged over a few readings, since a device under a duty works in bursts."""
    if not device.reading.has_power:
        return None
    return device.joules.rate(POWER_SECONDS, device.read_at) or device.reading.power


def _power(ledger: Ledger, devices: Sequence[DeviceStatus]) -> PowerStatus:
    draws, limits = [device.power for device in devices], ledger.limits
    has_sensors = all("power" in device.sensors for device in devices)
    joules = ledger.former_joules + sum(device.energy or 0 for device in devices)
    return PowerStatus(
        watts=None if None in draws else sum(filter(None, draws)),
        energy=joules if has_sensors else None,
        target_watts=limits.watts,
        target_duty=limits.duty,
        is_fallback=limits.is_fallback,
        temperature_limit=limits.temperature,
        has_sensors=has_sensors,
    )
