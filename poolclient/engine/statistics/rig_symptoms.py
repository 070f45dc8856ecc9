"""Finds what is wrong with the devices and the controls at this instant, and words the cure."""

from collections.abc import Iterator

from poolclient.engine.statistics.problems import Symptom
from poolclient.engine.statistics.records import DeviceRecord, Records
from poolclient.model.problems import ProblemKind
from poolclient.model.snapshot import Severity
from poolclient.model.states import OPERATOR, DeviceState, Limits
from poolclient.model.text import format_duration, printable

FAULT_LINGER = 60
"""A restarted device must work for this long, since the watchdog may need as long to find fault."""
UNFIT_LINGER = 30
"""A device that lacks memory tries again now and then, and fails again within this time."""
HOT_LINGER = 120
"""A device that has cooled must stay below its limit for this long."""
HOT_CELSIUS, HOT_SECONDS = 90, 30
"""With no temperature limit, a GPU is hot when it has been at this temperature for this long."""
HARDWARE_ERROR_SECONDS = 600
IDLE_SECONDS, BROKER_SECONDS, FALLBACK_SECONDS = 60, 30, 120
FORGOTTEN_PAUSE_SECONDS, FORGOTTEN_HOLD_SECONDS = 4 * 3600, 24 * 3600
"""The operator's pause may last an evening. A tool's hold may last a working day, or a night."""
LONGEST_RELOAD_ERROR = 1000


def device_symptoms(records: Records, device: DeviceRecord, now: float) -> Iterator[Symptom]:
    yield from _failure(device)
    yield from _unfitness(records, device)
    yield from _lack_of_nonces(records, device)
    yield from _heat(records, device)
    yield from _hardware_errors(device, now)


def _name(device: DeviceRecord) -> str:
    return f"Device {device.info.number} ({device.info.board})"


def _failure(device: DeviceRecord) -> Iterator[Symptom]:
    report = device.report
    if report.error is None or report.state is DeviceState.UNFIT:
        return
    if report.state is DeviceState.FAILED:
        severity, cure = Severity.ERROR, "It is tried again within an hour. Check"
    else:
        severity, cure = Severity.WARNING, "It restarts by itself. If this repeats, check"
    cause = f"{_name(device)} failed: {printable(report.error)}"
    message = f"{cause}. {cure} its clocks, cooling and driver."
    yield Symptom(
        ProblemKind.DEVICE_FAILED, severity, message, device=report.number, linger=FAULT_LINGER
    )


def _unfitness(records: Records, device: DeviceRecord) -> Iterator[Symptom]:
    """Yield a symptom if the device cannot mine the pool that it would prefer."""
    ranked = sorted(records.reports, key=lambda pool: not pool.chosen)
    first = next((pool for pool in ranked if device.info.is_among(pool.allowed)), None)
    report, label = device.report, first.present_algorithm.label if first else ""
    if report.state is DeviceState.UNFIT:
        severity = Severity.ERROR
        cause = f"{_name(device)} is idle, because {report.error}"
        cure = "Give it a pool with another algorithm, or leave it out with -d."
    elif first and label in report.unfit:
        severity = Severity.WARNING
        cause = f"{_name(device)} cannot mine {label} at {first.url}: {report.unfit[label]}"
        cure = "It uses another pool. To accept that, leave it out of this pool's devices."
    else:
        return
    message = f"{cause}. {cure}"
    yield Symptom(
        ProblemKind.DEVICE_UNFIT, severity, message, device=report.number, linger=UNFIT_LINGER
    )


def _lack_of_nonces(records: Records, device: DeviceRecord) -> Iterator[Symptom]:
    number = device.info.number
    pool = next((pool for pool in records.reports if number in pool.devices), None)
    if pool and device.duty and device.report.state is DeviceState.IDLE:
        message = (
            f"{_name(device)} is idle, because {pool.url} has sent no new job since the last one "
            "was used up. Try another of its ports, or another pool."
        )
        yield Symptom(
            ProblemKind.DEVICE_IDLE, Severity.WARNING, message, pool.number, number, IDLE_SECONDS
        )


def _heat(records: Records, device: DeviceRecord) -> Iterator[Symptom]:
    limit, celsius = records.limits.temperature, device.reading.temperature or 0
    if device.hot:
        delay = 0
        trouble = "is at its temperature limit, and rests. Check its fans, or lower the duty."
    elif limit is None and device.info.kind == "gpu" and celsius >= HOT_CELSIUS:
        delay = HOT_SECONDS
        trouble = f"is at {celsius:.0f} °C. Check its fans, and set power.temperature_limit."
    else:
        return
    yield Symptom(
        ProblemKind.DEVICE_HOT,
        Severity.WARNING,
        f"{_name(device)} {trouble}",
        device=device.info.number,
        delay=delay,
        linger=HOT_LINGER,
    )


def _hardware_errors(device: DeviceRecord, now: float) -> Iterator[Symptom]:
    earlier, _latest = device.last_hardware_errors
    if now - earlier < HARDWARE_ERROR_SECONDS:
        message = (
            f"{_name(device)} gives wrong hashes ({device.hardware_errors} so far). "
            "Lower its clocks, and check its cooling."
        )
        yield Symptom(
            ProblemKind.HARDWARE_ERRORS,
            Severity.WARNING,
            message,
            device=device.info.number,
            linger=FAULT_LINGER,
        )


def _forgotten_pause(limits: Limits, now: float) -> Iterator[Symptom]:
    """Yield a symptom for the oldest hold that has no expiry and has lasted suspiciously long."""
    for hold in sorted(limits.holds, key=lambda hold: hold.since):
        if hold.name == OPERATOR:
            longest, holder, flags = FORGOTTEN_PAUSE_SECONDS, "The operator", ""
        else:
            longest = FORGOTTEN_HOLD_SECONDS
            holder, flags = f"The hold '{hold.name}'", f" --hold {hold.name}"
        if hold.until is None and now - hold.since >= longest:
            message = (
                f"{holder} paused the mining {format_duration(now - hold.since)} ago. "
                f"Run 'poolclient resume{flags}', or pause with --for to set an end."
            )
            yield Symptom(ProblemKind.FORGOTTEN_PAUSE, Severity.WARNING, message)
            return


def control_symptoms(records: Records, now: float) -> Iterator[Symptom]:
    yield from _forgotten_pause(records.limits, now)
    if records.reload_error:
        message = (
            f"The settings were not reloaded: {records.reload_error[:LONGEST_RELOAD_ERROR]}. "
            "The old ones still apply; mend the new ones, and reload again."
        )
        yield Symptom(ProblemKind.RELOAD_FAILED, Severity.WARNING, message)
    if records.limits.is_fallback:
        message = (
            "No duty or watt target has come lately, so the fallback applies. "
            "Check the program that sends them."
        )
        yield Symptom(ProblemKind.POWER_FALLBACK, Severity.WARNING, message, delay=FALLBACK_SECONDS)
    broker = records.broker
    if broker.url and not broker.connected:
        message = (
            f"The MQTT broker {broker.url} cannot be used: {broker.error or 'no answer'}. "
            "Check its address and the login."
        )
        yield Symptom(ProblemKind.BROKER_DOWN, Severity.WARNING, message, delay=BROKER_SECONDS)
