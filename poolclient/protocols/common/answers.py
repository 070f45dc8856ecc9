"""Reads the reason for a rejection from a pool's JSON answer."""

import re
from typing import Any

from poolclient.model.job import ShareStatus

NO_REASON_GIVEN = "no reason given"
STALE_CODE = 21
STALE_WORDS = re.compile(
    r"stale|expired|outdated|job.*not found|(unknown|invalid) job", re.IGNORECASE
)
LOW_DIFFICULTY = re.compile(r"low.?diff|diff\w* too low|target|high-hash|code 23\b", re.IGNORECASE)


def read_rejection(answer: dict[str, Any]) -> tuple[ShareStatus, str]:
    """Return the status (stale or rejected) and the reason, from any pool's error format."""
    code: object = None
    match answer.get("error") or answer.get("reject-reason") or answer.get("result"):
        case [int() as code, str() as text, *_] | {"code": int() as code, "message": str() as text}:
            reason = f"{text} (code {code})"
        case {"message": str() as reason} | (str() as reason) | [_, str() as reason, *_]:
            pass
        case [int() as code, *_] | {"code": int() as code}:
            reason = f"code {code}"
        case _:
            reason = NO_REASON_GIVEN
    stale = code == STALE_CODE or STALE_WORDS.search(reason[:200])
    return ShareStatus.STALE if stale else ShareStatus.REJECTED, reason
