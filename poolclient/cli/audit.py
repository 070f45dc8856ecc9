"""Test a pool of your own with good shares and bad ones."""

import argparse
import asyncio
import json
import logging
from collections import Counter

from poolclient.audit.checks import Report, audit
from poolclient.audit.findings import Finding
from poolclient.cli import own_pool
from poolclient.cli.arguments import Parser, number_from
from poolclient.cli.mining_flags import read_pools
from poolclient.cli.output import print_table, start_logging
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.text import printable

DEFAULT_SECONDS = 55
"""With the program's start and end, an audit then takes less than a minute."""
LONGEST_LINE = 2000
RESULTS = {True: "passed", False: "FAILED", None: "not tried"}


def add_arguments(parser: Parser) -> None:
    own_pool.add_arguments(parser)
    parser.add_devices()
    parser.add_argument(
        "--time-limit",
        metavar="S",
        type=number_from(1),
        default=DEFAULT_SECONDS,
        help=f"how long to look for shares and wait for a new block (default: {DEFAULT_SECONDS})",
    )
    parser.add_argument("--json", action="store_true", help="print the checks as a JSON list")


def print_json(report: Report) -> None:
    checks = [
        {"check": check, "passed": finding.passed, "detail": finding.detail}
        for check, finding in report.findings.items()
    ]
    print(json.dumps(checks, indent=2))


def print_findings(report: Report) -> None:
    findings = report.findings.items()
    rows = [(check, RESULTS[finding.passed], finding.summary) for check, finding in findings]
    print_table(("Check", "Result", "Detail"), rows)
    for check, finding in findings:
        if finding.evidence:
            lines = (f"  {printable(line, LONGEST_LINE)}" for line in finding.evidence)
            print(f"\n{check}:", *lines, sep="\n")
    counts = Counter(finding.passed for finding in report.findings.values())
    print(f"\n{counts[True]} passed, {counts[False]} failed, {counts[None]} not tried")


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    start_logging(to_stderr=True, protocol_dump=bool(options.protocol_dump))
    # A failed login is printed as a check, so its connection need not log it too.
    logging.getLogger("poolclient.engine.link").setLevel(logging.ERROR)
    finished: dict[str, Finding] = {}
    errors = []
    try:
        pool = await own_pool.own_pool(options)
        report = await audit(pool, read_pools(options), options.time_limit, finished)
    except asyncio.CancelledError:
        report = Report.of_stopped_audit(finished)
        errors.append("the audit was stopped before its end")
    if options.json:
        print_json(report)
    else:
        print_findings(report)
    if failed := [check for check, finding in report.findings.items() if finding.passed is False]:
        errors.append(f"the pool failed these checks: {', '.join(failed)}")
    if errors:
        raise FatalError("; ".join(errors))
    if report.incomplete:
        raise UsageError(f"the audit is incomplete, because {report.incomplete}")
    return 0
