"""Lays out what the compilers reported, with a row for each kernel and a column for each target."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from checks.gpus.builds import Result
from checks.gpus.reports import Usage

LEGEND = """\
On AMD, 64v 4w means 64 VGPRs and 4 waves on each SIMD. On Arc, x16 is the SIMD width.
K is KiB of local memory for each work-group, and ! marks bytes of scratch.
A kernel is listed again if it is also built for a whole digest, or for KawPow's next period.
A dash means that the program is the same as one above, or that the algorithm does not fit."""


def table_of(results: Sequence[Result]) -> str:
    targets = list(dict.fromkeys(result.build.target for result in results))
    rows: defaultdict[tuple[str, str, int], dict[str, str]] = defaultdict(dict)
    seen: Counter[tuple[str, str, str]] = Counter()
    for result in results:
        target, label = result.build.target, result.build.label
        for usage in result.usages:
            seen[target, label, usage.kernel] += 1
            rows[label, usage.kernel, seen[target, label, usage.kernel]][target] = _cell(usage)

    lines = [["algorithm", "kernel", *targets]]
    for (label, kernel, _), cells in rows.items():
        lines.append([label, kernel, *(cells.get(target, "-") for target in targets)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = ["   ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join([*text, LEGEND])


def _cell(usage: Usage) -> str:
    if usage.simd_width:
        parts = [f"x{usage.simd_width:<2}"]
    else:
        parts = [f"{usage.registers:3}v {usage.waves:2}w"]
    if usage.local_memory:
        parts.append(f"{usage.local_memory / 1024:4.1f}K")
    if usage.scratch:
        parts.append(f"!{usage.scratch}")
    return " ".join(parts)
