"""Try each kind of algorithm, and write a file for a bug report."""

import argparse
import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from poolclient.algorithms import FAMILIES, algorithm_for, family_of, parse_algorithm, parse_coin
from poolclient.cli.arguments import Parser, settings_from
from poolclient.cli.bench import add_seconds_and_height, until_stopped
from poolclient.cli.files import provide_files
from poolclient.cli.output import progress_bar, start_logging
from poolclient.cli.report import destination
from poolclient.cli.report.findings import Findings, versions
from poolclient.cli.report.markdown import Markdown
from poolclient.cli.report.redaction import Redactor
from poolclient.cli.report.survey import describe_devices, find_devices
from poolclient.config.fields import expand_home
from poolclient.engine.trial import Result, Trial
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.text import format_rate
from poolclient.settings.schema import Settings

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "--output",
        metavar="FILE",
        default="poolclient-report.md",
        help="the file to write, or - for standard output (default: %(default)s)",
    )
    parser.add_algorithm(unless_given="some of each family", repeatable=True)
    add_seconds_and_height(parser, seconds=3)
    parser.add_devices()
    parser.add_tuning()
    parser.add_algorithm_options()
    parser.epilog = "The file holds no pool, wallet, user name or host name, and nothing is sent."


def _asked_for(options: argparse.Namespace) -> list[Algorithm]:
    by_coin = [algorithm_for(parse_coin(name)) for name in options.coins or ()]
    return [*map(parse_algorithm, options.algorithms or ()), *by_coin]


def _algorithms(options: argparse.Namespace, settings: Settings) -> list[Algorithm]:
    asked_for = _asked_for(options)
    if options.height is not None and not asked_for:
        raise UsageError("each chain has its own height, so --height needs -a")
    by_default = [name for family in FAMILIES.values() for name in family.representative_names]
    named = asked_for or map(parse_algorithm, by_default)
    chosen = (settings.require_algorithm(each).at_height(options.height) for each in named)
    return list(dict.fromkeys(family_of(each).typical(each) for each in chosen))


def _options_to_show(options: argparse.Namespace, settings: Settings) -> dict[str, str]:
    rules = (",".join(map("=".join, rule.items())) for rule in options.tuning or ())
    return {
        "seconds": f"{options.seconds:g}",
        "threads": str(settings.devices.threads or "all"),
        "tuning": " ".join(rules) or "the defaults",
    }


async def _run_trial(
    trial: Trial, step: str, settings: Settings, seconds: float, stop: asyncio.Event
) -> None:
    try:
        await provide_files([trial.algorithm], stop)
    except FatalError as error:
        trial.end(Result.NOT_TRIED, str(error))
        return
    with progress_bar(step, seconds) as show:
        await trial.run(settings.devices.threads, settings.tuning, seconds, show)


def _with_smallest_dataset(trial: Trial) -> list[Trial]:
    """Return a trial at height 0 if a dataset did not fit, so that the kernels are still tried."""
    smallest = trial.algorithm.at_height(0)
    if trial.result is Result.UNFIT and smallest.label != trial.algorithm.label:
        return [Trial(trial.device, smallest)]
    return []


async def _run_trials(
    trials: list[Trial],
    options: argparse.Namespace,
    settings: Settings,
    stop: asyncio.Event,
    save: Callable[[], None],
) -> None:
    for place, trial in enumerate(trials, 1):
        algorithm = trial.algorithm
        step = f"{place} of {len(trials)}, {algorithm} on device {trial.device.number}"
        if family_of(algorithm).file_of(algorithm) and not _asked_for(options):
            trial.end(Result.NOT_TRIED, f"it needs a large file; -a {algorithm} asks for it")
        else:
            # If this trial freezes the machine, the file will say which one it was.
            trial.result = Result.UNFINISHED
            save()
            await _run_trial(trial, step, settings, options.seconds, stop)
        rate = f", {format_rate(trial.measurement.hashrate)}" if trial.measurement else ""
        log.info("%s: %s%s", step, trial.result, rate)
        trials[place:place] = _with_smallest_dataset(trial)


def _summary(trials: Sequence[Trial]) -> str:
    counts = Counter(trial.result for trial in trials)
    return ", ".join(f"{result}: {count}" for result, count in counts.items()) or "no trial ran"


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    def save() -> None:
        if file:
            destination.save(file, markdown.render(findings))

    start_logging(to_stderr=True)
    # The supervisor would announce a restart, but a trial ends at its first fault.
    logging.getLogger("poolclient.devices.supervisor").setLevel(logging.CRITICAL)
    # Neither a file nor a variable is read, so no pool or secret can reach the report.
    settings = settings_from(options, environment={})
    algorithms = _algorithms(options, settings)
    file: Path | None = None if options.output == "-" else expand_home(options.output)
    if file:
        destination.require_replaceable(file)
    markdown = Markdown(Redactor.for_this_machine().redact)
    findings = Findings(versions(), _options_to_show(options, settings))

    with until_stopped():
        log.info("asking the OpenCL drivers about their devices")
        devices = await find_devices(findings, settings.devices)
        for line in findings.advice:
            log.warning("%s", line)
        findings.trials = [Trial(device, each) for each in algorithms for device in devices]
        save()
        await describe_devices(findings, settings.devices.threads)
        await _run_trials(findings.trials, options, settings, stop, save)
        findings.is_complete = True

    if file:
        save()
        log.info("wrote %s (%s); nothing was sent", file, _summary(findings.trials))
        log.info("to tell us, attach it to an issue in the repository that you installed from")
    else:
        print(markdown.render(findings))
    return 0
