"""Search the tuning parameters, and remember the best values."""

import argparse
import asyncio
import logging
from collections.abc import Mapping

from poolclient.algorithms import family_of
from poolclient.cli.arguments import Parser, settings_from
from poolclient.cli.bench import add_measurement_arguments, algorithms_of, until_stopped
from poolclient.cli.files import provide_files
from poolclient.cli.output import print_table, progress_bar, start_logging
from poolclient.config.state import require_writable
from poolclient.devices import tuning
from poolclient.devices.process import choose_devices
from poolclient.engine.measure import Measurement, measure
from poolclient.engine.tuner import Verdict, tune
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.text import format_rate, format_tuning
from poolclient.settings.schema import Settings
from poolclient.settings.tuning import TuningSettings

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    add_measurement_arguments(parser, seconds=3)


async def tune_one(
    device: DeviceInfo, algorithm: Algorithm, settings: Settings, seconds: float
) -> Verdict:
    async def trial(parameters: Mapping[str, int]) -> Measurement:
        tried = TuningSettings.model_validate({**parameters, "stored": False})
        threads = settings.devices.threads
        return (await measure([device], threads, tried, algorithm, seconds, whole_batches=True))[0]

    log.info("tuning %s on %s", algorithm, device)
    with progress_bar(f"tuning {algorithm} on device {device.number}", 1) as show:
        verdict = await tune(trial, settings.tuning.choose(device, algorithm).parameters, show)
    tuning.store(device, algorithm, verdict.settings, verdict.best.hashrate)
    return verdict


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    start_logging(to_stderr=True)
    # The tuner reports each trial's outcome, so these loggers would only repeat it.
    for chatty in ("preparer", "supervisor"):
        logging.getLogger(f"poolclient.devices.{chatty}").setLevel(logging.CRITICAL)
    settings, rows, failed = settings_from(options), [], []
    algorithms = algorithms_of(settings, options.height)
    devices = await choose_devices(settings.devices)
    # Only the first device of each model is tuned, because the result is stored for the model.
    models = {(each.name, each.compute_units): each for each in reversed(devices)}
    # An unwritable folder must be reported before the search, which can take an hour.
    require_writable(tuning.folder())
    with until_stopped():
        for named in algorithms:
            algorithm = family_of(named).typical(named)
            await provide_files([algorithm], stop)
            for device in reversed(models.values()):
                try:
                    verdict = await tune_one(device, algorithm, settings, options.seconds)
                except FatalError as error:
                    if settings.algorithm and len(models) == 1:
                        raise
                    if isinstance(error, UsageError) and not settings.algorithm:
                        log.warning("%s is skipped: %s", algorithm, error)
                        continue
                    log.error("%s: %s", algorithm, error)
                    failed.append(f"{algorithm} on device {device.number}")
                    continue
                rates = (format_rate(each.hashrate) for each in (verdict.default, verdict.best))
                found = format_tuning(verdict.settings) or "the defaults"
                rows.append((algorithm, f"{device.number} {device.board}", *rates, found))
    print_table(("algorithm", "device", "default", "tuned", "stored"), rows)
    if failed:
        raise FatalError(f"not tuned: {', '.join(failed)}")
    return 0
