"""Renders the snapshot as Prometheus metrics, whose names and labels are public.

A value that is unknown is left out. No label holds a wallet address, a job id or any text that a
pool has sent.
"""

from collections.abc import Iterable, Iterator
from enum import StrEnum

from prometheus_client import Metric, generate_latest
from prometheus_client.registry import Collector

from poolclient.model.job import ShareStatus
from poolclient.model.snapshot import (
    DeviceStatus,
    PauseReason,
    PoolStatus,
    Problem,
    Severity,
    Shares,
    Snapshot,
    State,
)
from poolclient.model.states import DeviceState, PoolState

MEDIA_TYPE = "text/plain; version=0.0.4"
HELP = {
    "build_info": "The instance's name and version.",
    "uptime_seconds": "Time since the daemon started.",
    "state": "1 for the state that the daemon is in.",
    "paused": "1 for each reason why it is paused.",
    "holds": "The number of holds, the operator's pause included.",
    "hold_age_seconds": "How long each hold has lasted.",
    "problems": "The number of problems of each severity.",
    "problem_age_seconds": "How long each of the present problems has lasted.",
    "reload_failed": "1 if the last reload changed nothing, for an error in the settings.",
    "shares_total": "Shares, by their status.",
    "accepted_hashes_total": "The hashes that accepted shares stand for.",
    "blocks_total": "Accepted shares that met the network's target.",
    "duty_ratio": "The largest fraction of the time that devices may work.",
    "power_target_watts": "The watt target for all devices together.",
    "power_fallback": "1 while the targets are those for a silent controller.",
    "temperature_limit_celsius": "The temperature at which a device rests.",
    "mqtt_connected": "1 while the MQTT broker is connected.",
    "algorithm_hashes_total": "Hashes of one algorithm, as the devices count them.",
    "algorithm_accepted_hashes_total": "The hashes that one algorithm's accepted shares stand for.",
    "pool_info": "Each configured pool, by its place.",
    "pool_state": "1 for the state that a pool is in.",
    "pool_shares_total": "A pool's shares, by their status.",
    "pool_connections_total": "Attempts to connect.",
    "pool_difficulty": "The share difficulty of a pool's present job.",
    "pool_answer_delay_seconds": "How long a pool took to answer its last share.",
    "device_info": "Each device in use.",
    "device_state": "1 for the state that a device is in.",
    "device_assignment_info": "The algorithm that a device is on, and the pool that it mines.",
    "device_unfit": "1 for each algorithm that a device has found that it cannot hold.",
    "hashes_total": "Hashes done, as a device counts them.",
    "hardware_errors_total": "Hits that hashed differently on the host.",
    "device_faults_total": "Times that a device's process died or was killed.",
    "device_duty_ratio": "The fraction of the time that a device may work now.",
    "device_temperature_celsius": "A device's temperature.",
    "device_power_watts": "What a device draws.",
    "device_energy_joules_total": "What a device has used since the daemon started.",
    "device_fan_ratio": "A fan's speed, as a fraction of its highest.",
}

Labels = dict[str, str]
Point = tuple[str, Labels, float | None]


class _Metrics(Collector):
    def __init__(self, now: Snapshot) -> None:
        self._now = now

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for name, labels, value in _points(self._now):
            if value is None:
                continue
            if name not in families:
                stem = f"poolclient_{name}".removesuffix("_total")
                kind = "counter" if name.endswith("_total") else "gauge"
                families[name] = Metric(stem, HELP[name], kind)
            families[name].add_sample(f"poolclient_{name}", labels, value)
        return families.values()


def render(now: Snapshot) -> str:
    return generate_latest(_Metrics(now)).decode()


def _points(now: Snapshot) -> Iterator[Point]:
    yield from _rig_points(now)
    yield from _problem_points(now.problems)
    for algorithm in now.algorithms:
        labels = {"algorithm": algorithm.algorithm}
        yield "algorithm_hashes_total", labels, algorithm.hashes
        yield "algorithm_accepted_hashes_total", labels, algorithm.accepted_hashes
    for place, pool in enumerate(now.pools):
        yield from _pool_points(place, pool)
    for device in now.devices:
        yield from _device_points(device)


def _rig_points(now: Snapshot) -> Iterator[Point]:
    yield "build_info", {"name": now.name, "version": now.version}, 1
    yield "uptime_seconds", {}, now.uptime
    yield from _one_of("state", {}, State, now.state)
    for reason in PauseReason:
        yield "paused", {"reason": reason}, reason in now.pause_reasons
    yield "holds", {}, len(now.holds)
    for hold in now.holds:
        yield "hold_age_seconds", {"hold": hold.name}, hold.held_for
    yield "reload_failed", {}, now.reload_error is not None
    yield from _by_status("shares_total", {}, now.shares)
    yield "accepted_hashes_total", {}, now.accepted_hashes
    yield "blocks_total", {}, now.blocks
    yield "duty_ratio", {}, now.power.target_duty
    yield "power_target_watts", {}, now.power.target_watts
    yield "power_fallback", {}, now.power.is_fallback
    yield "temperature_limit_celsius", {}, now.power.temperature_limit
    yield "mqtt_connected", {}, now.mqtt.connected if now.mqtt else None


def _problem_points(problems: list[Problem]) -> Iterator[Point]:
    for severity in Severity:
        count = len([problem for problem in problems if problem.severity is severity])
        yield "problems", {"severity": severity}, count
    for problem in problems:
        labels = {
            "kind": problem.kind,
            "severity": problem.severity,
            "pool": _as_label(problem.pool),
            "device": _as_label(problem.device),
        }
        yield "problem_age_seconds", labels, problem.seconds


def _as_label(number: int | None) -> str:
    return "" if number is None else str(number)


def _pool_points(place: int, pool: PoolStatus) -> Iterator[Point]:
    labels = {"pool": str(place)}
    yield "pool_info", {**labels, "url": pool.url, "algorithm": pool.algorithm}, 1
    yield from _one_of("pool_state", labels, PoolState, pool.state)
    yield from _by_status("pool_shares_total", labels, pool.shares)
    yield "pool_connections_total", labels, pool.connections
    yield "pool_difficulty", labels, pool.difficulty
    yield "pool_answer_delay_seconds", labels, pool.last_delay


def _device_points(device: DeviceStatus) -> Iterator[Point]:
    labels = {"device": str(device.number)}
    identity = {"model": device.name, "pci_address": device.pci_address or ""}
    yield "device_info", labels | identity, 1
    yield from _one_of("device_state", labels, DeviceState, device.state)
    if device.algorithm:
        pool = _as_label(device.pool)
        yield "device_assignment_info", {**labels, "algorithm": device.algorithm, "pool": pool}, 1
    for algorithm in device.unfit:
        yield "device_unfit", {**labels, "algorithm": algorithm}, 1
    yield "hashes_total", labels, device.hashes
    yield "hardware_errors_total", labels, device.hardware_errors
    yield "device_faults_total", labels, device.faults
    yield "device_duty_ratio", labels, device.duty
    yield "device_temperature_celsius", labels, device.temperature
    yield "device_power_watts", labels, device.power
    yield "device_energy_joules_total", labels, device.energy
    yield "device_fan_ratio", labels, device.fan


def _one_of(name: str, labels: Labels, states: type[StrEnum], state: StrEnum) -> Iterator[Point]:
    return ((name, {**labels, "state": each}, each is state) for each in states)


def _by_status(name: str, labels: Labels, shares: Shares) -> Iterator[Point]:
    return (
        (name, {**labels, "outcome": status}, getattr(shares, status)) for status in ShareStatus
    )
