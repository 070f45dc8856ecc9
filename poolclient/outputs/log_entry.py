"""One entry of the log, in the form that the terminal and the log file share."""

import logging
import time
from dataclasses import dataclass
from typing import Self

from poolclient.model.text import printable
from poolclient.outputs.history import ROUTINE

LONGEST_ENTRY = 2**27

_FORMATTER = logging.Formatter()


@dataclass(frozen=True)
class LogEntry:
    created: float
    """When it was logged, in Unix time."""
    level: int
    message: str
    """One line, with its control characters escaped."""
    is_routine: bool = False
    """Whether it is one of the many lines about jobs, shares and rates."""

    @classmethod
    def of(cls, record: logging.LogRecord) -> Self:
        message = printable(_FORMATTER.format(record), LONGEST_ENTRY)
        is_routine = record.levelno <= logging.INFO and record.name.startswith(ROUTINE)
        return cls(record.created, record.levelno, message, is_routine)

    @property
    def text(self) -> str:
        """The message, with the level in front if it is a warning or an error."""
        if self.level <= logging.INFO:
            return self.message
        return f"{logging.getLevelName(self.level).lower()}: {self.message}"

    @property
    def dated_text(self) -> str:
        return f"{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(self.created))} {self.text}"
