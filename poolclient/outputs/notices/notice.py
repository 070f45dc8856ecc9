"""A notice, and its wording for people."""

import re
from dataclasses import dataclass
from typing import Literal

from poolclient.model.problems import CLEARED, count_problems
from poolclient.model.snapshot import Problem
from poolclient.model.text import format_duration

LONGEST_TEXT = 1700
"""With its title, the text then fits Discord's limit of 2,000 characters."""
LONGEST_LINE = 800
LOOKALIKES = str.maketrans("@<>*`~|\\", "\uff20\u2039\u203a\u2217'\u223c\u00a6\u29f5")
"""Chat programs read these characters as mentions or markup, and their lookalikes as text."""
EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
"""An underscore begins or ends emphasis unless it is inside a word."""


@dataclass(frozen=True)
class Notice:
    """Tells of problems that have lasted, and of problems that have ended. A test has neither."""

    name: str
    host: str
    problems: tuple[Problem, ...] = ()
    ended: tuple[Problem, ...] = ()

    @property
    def event(self) -> Literal["problem", "ended", "test"]:
        if self.problems:
            return "problem"
        return "ended" if self.ended else "test"

    @property
    def title(self) -> str:
        """The title holds none of a pool's words, because some services put it in a header."""
        news = []
        if self.problems:
            news.append(count_problems(self.problems))
        if self.ended:
            news.append(f"{count_problems(self.ended)} ended")
        instance = "poolclient" if self.name == "default" else f"poolclient {self.name}"
        return _as_plain_text(f"{instance} on {self.host}: {', and '.join(news) or 'a test'}")

    @property
    def text(self) -> str:
        """A line for each problem, as far as they fit, which is safe to post in a chat."""
        lines = [f"For {format_duration(each.seconds)}: {each.message}" for each in self.problems]
        for each in self.ended:
            message = each.message.removesuffix(CLEARED)
            lines.append(f"Ended after {format_duration(each.seconds)}. It was: {message}")
        shown = [_as_plain_text(line)[:LONGEST_LINE] for line in lines]
        while len("\n".join(shown)) > LONGEST_TEXT:
            shown.pop()
        if left_out := len(lines) - len(shown):
            shown.append(f"And {left_out} more.")
        return "\n".join(shown) or "Notices of this miner's problems will arrive here."


def _as_plain_text(text: str) -> str:
    without_links = text.replace("](", "] (")
    return EMPHASIS.sub("\uff3f", without_links.translate(LOOKALIKES))
