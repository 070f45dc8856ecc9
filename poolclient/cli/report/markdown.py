"""Renders the findings as Markdown that also reads well as plain text."""

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence

from poolclient.cli.report.findings import Description, DeviceFindings, Findings
from poolclient.engine.trial import Result, Trial
from poolclient.model.device import Reading
from poolclient.model.text import format_rate, format_tuning, printable

TITLE = "# Written by `poolclient report`"
INCOMPLETE = (
    "**This report is incomplete.** It was stopped, or the machine was. "
    f"A trial that is marked '{Result.UNFINISHED}' was running then."
)
HEADINGS = ("algorithm", "result", "self-test", "ready after", "rate", "hits checked", "sensors")
WIDTH = 100
LOG_HEAD, LOG_TAIL = 2000, 1000
"""So many characters of a long log's start and end are kept, so that it fits in a bug report."""


class Markdown:
    def __init__(self, redact: Callable[[str], str]) -> None:
        """`redact` is applied to all the text that comes from a driver, an error or the system."""
        self._redact = redact

    def render(self, findings: Findings) -> str:
        return "\n\n".join(self._paragraphs(findings))

    def _paragraphs(self, findings: Findings) -> Iterator[str]:
        yield TITLE
        if not findings.is_complete:
            yield INCOMPLETE
        yield from ("## Versions", self._facts(findings.versions))
        yield from ("## Options", self._facts(findings.options))
        yield "## OpenCL"
        yield from self._description(findings.opencl)
        if findings.advice:
            # The advice is our own text, which redacting a user name such as root would garble.
            lines = (printable(line, limit=1000) for line in findings.advice)
            yield from ("### Advice", _fenced("\n".join(lines)))
        for device in findings.devices:
            trials = [trial for trial in findings.trials if trial.device == device.info]
            yield from self._device(device, trials)

    def _description(self, description: Description) -> Iterator[str]:
        for title, facts in description.sections.items():
            yield from (f"### {title}", self._facts(facts))
        if description.trouble:
            yield from ("### Errors and messages", self._log("\n".join(description.trouble)))

    def _device(self, device: DeviceFindings, trials: Sequence[Trial]) -> Iterator[str]:
        info = device.info
        yield f"## Device {info.number}: {self._line(info.board)}"
        facts = {"kind": info.kind, "driver": info.driver, "PCI address": info.pci_address or "-"}
        if info.same_as is not None:
            facts["same as"] = f"device {info.same_as}"
        yield self._facts(facts | {"sensors at rest": _sensors(device.reading)})
        yield from self._description(device.description)
        yield "### Algorithms"
        if not trials:
            yield f"None was tried. `-d {info.number}` selects this device."
            return
        yield _table([HEADINGS, *map(_row, trials)])
        if layouts := {t.algorithm.name: _layout(t) for t in trials if t.layout is not None}:
            yield from ("#### Layouts", self._facts(layouts))
        for trial in trials:
            if text := f"{trial.cause or ''}\n\n{trial.printed}".strip():
                yield from (f"#### {trial.algorithm}: {trial.result}", self._log(text))

    def _line(self, text: str) -> str:
        return printable(self._redact(text), limit=10_000)

    def _facts(self, facts: Mapping[str, str]) -> str:
        indent = max(map(len, facts), default=0) + 2
        lines = (
            textwrap.fill(
                name.ljust(indent) + self._line(value), WIDTH, subsequent_indent=" " * indent,
                break_long_words=False, break_on_hyphens=False,
            )
            for name, value in facts.items()
        )  # fmt: skip
        return _fenced("\n".join(lines))

    def _log(self, text: str) -> str:
        # The text is redacted before it is cut, because half of a name would not be recognised.
        lines = self._redact(text).strip().expandtabs(4).splitlines()
        text = "\n".join(printable(line, limit=len(line)) for line in lines)
        if (excess := len(text) - LOG_HEAD - LOG_TAIL) > 0:
            text = f"{text[:LOG_HEAD]}\n[{excess} characters are left out]\n{text[-LOG_TAIL:]}"
        return _fenced(text)


def _fenced(text: str) -> str:
    """Return the text as a code block, with a fence that is longer than any in the text."""
    fence = max(re.findall("`+", text), key=len, default="").ljust(2, "`") + "`"
    return f"{fence}\n{text}\n{fence}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _row(trial: Trial) -> tuple[str, ...]:
    measured = trial.measurement
    return (
        trial.algorithm.label,
        trial.result,
        _self_test(trial),
        "-" if trial.ready_after is None else f"{trial.ready_after:.1f} s",
        format_rate(measured.hashrate) if measured else "-",
        str(measured.checked_hits) if measured else "-",
        _sensors(trial.reading, measured.watts) if measured else "-",
    )


def _self_test(trial: Trial) -> str:
    if trial.layout is not None:
        return "passed"
    return "not passed" if trial.result is Result.FAILED else "-"


def _layout(trial: Trial) -> str:
    tuning = format_tuning(trial.measurement.settings) if trial.measurement else ""
    return f"{trial.layout} ({tuning})" if tuning else str(trial.layout)


def _sensors(reading: Reading, mean_watts: float | None = None) -> str:
    parts = []
    if reading.temperature is not None:
        parts.append(f"{reading.temperature:.0f} °C")
    if (watts := mean_watts or reading.power) is not None:
        parts.append(f"{watts:.0f} W")
    elif reading.energy is not None:
        parts.append(f"energy counter at {reading.energy:.0f} J")
    if reading.fan is not None:
        parts.append(f"fan at {reading.fan:.0%}")
    if reading.fan_rpm is not None:
        parts.append(f"fan at {reading.fan_rpm:.0f} rpm")
    return ", ".join(parts) or "none"
