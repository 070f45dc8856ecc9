"""Fits text to the width of the screen: as one line, as a paragraph or as a table.

Text from outside enters through `plain`, so neither escape codes nor rich's markup mean anything.
"""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.text import Text

from poolclient.model.text import printable

GOOD, WARNING, BAD, FAINT, STRONG, ACCENT = "green", "yellow", "red", "dim", "bold", "cyan"
LONGEST_TEXT = 2000
NARROWEST_NAME = 12
"""A table gives up other columns before it cuts its names shorter than this."""


def plain(text: object, style: str = "") -> Text:
    # The style is a span, because rich ignores a text's base style when it compares two texts.
    return Text.assemble((printable(str(text), LONGEST_TEXT), style))


def cropped(line: Text, width: int) -> Text:
    if line.cell_len > width:
        line = line.copy()
        line.truncate(max(width, 1), overflow="ellipsis")
    return line


def fields(parts: Iterable[Text], width: int, gap: str = "   ") -> Text:
    """Join the parts into a line, and leave out those at the end that do not fit."""
    first, *others = parts
    line = first.copy()
    for part in others:
        if line.cell_len + len(gap) + part.cell_len > width:
            break
        line.append(gap).append(part)
    return cropped(line, width)


def paragraph(label: Text, text: str, style: str, width: int, most_lines: int) -> list[Text]:
    """Wrap text to the right of its label. If it needs more lines, the last one is cropped."""
    indent = label.cell_len
    wrapper = textwrap.TextWrapper(max(width - indent, 1), break_on_hyphens=False)
    rows = wrapper.wrap(printable(text, LONGEST_TEXT)) or [""]
    if len(rows) > most_lines:
        rows[most_lines - 1 :] = [" ".join(rows[most_lines - 1 :]) + " …"]
    margins = [label, *[Text(" " * indent)] * (len(rows) - 1)]
    return [
        cropped(margin + plain(row, style), width)
        for margin, row in zip(margins, rows, strict=True)
    ]


@dataclass(frozen=True)
class Column:
    cells: list[Text]
    rank: int
    """When the screen is too narrow, the column with the highest rank is left out first."""
    is_number: bool = False
    is_name: bool = False
    """Whether this is the table's one column whose cells may be cropped."""

    @property
    def width(self) -> int:
        return max(cell.cell_len for cell in self.cells)

    @property
    def least_width(self) -> int:
        return min(self.width, NARROWEST_NAME) if self.is_name else self.width


def table(columns: Sequence[Column], width: int) -> list[Text]:
    """Return the rows of as many columns as fit. A column whose cells are all empty is left out."""
    kept = [column for column in columns if column.width]

    def spare(gap: int) -> int:
        return width - sum(column.least_width for column in kept) - gap * (len(kept) - 1)

    while len(kept) > 1 and spare(gap=1) < 0:
        kept.remove(max(kept, key=lambda column: column.rank))
    gap = 2 if spare(gap=2) >= 0 else 1
    widths = [min(column.width, column.least_width + max(spare(gap), 0)) for column in kept]
    aligned = (
        [_aligned(cell, room, column.is_number) for cell in column.cells]
        for column, room in zip(kept, widths, strict=True)
    )
    return [cropped(Text(" " * gap).join(row), width) for row in zip(*aligned, strict=True)]


def _aligned(cell: Text, width: int, to_the_right: bool) -> Text:
    cell = cropped(cell, width)
    padding = Text(" " * (width - cell.cell_len))
    return padding + cell if to_the_right else cell + padding
