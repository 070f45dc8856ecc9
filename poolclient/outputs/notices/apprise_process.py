"""The entry point of a process that hands one URL, and perhaps one notice, to apprise.

Nothing may be printed here, because apprise's log and its tracebacks can hold the URL.
"""

import contextlib
import io
import json
import logging
import re
from typing import Any

import apprise

from poolclient.system.processes import join_parent

HTTP_STATUS = re.compile(r"\berror=([3-5]\d\d)\b")
"""This is how apprise logs a service's refusal."""


def serve(request: dict[str, Any]) -> dict[str, object]:
    log = io.StringIO()
    logging.basicConfig(stream=log)
    logging.captureWarnings(True)
    is_valid = is_sent = False
    with contextlib.suppress(Exception):
        services = apprise.Apprise()
        is_valid = services.add(request["url"])
        if is_valid and "message" in request:
            # Given plain text, apprise escapes it for the services that take HTML or Markdown.
            plain = apprise.NotifyFormat.TEXT
            is_sent = bool(services.notify(**request["message"], body_format=plain))
    status = HTTP_STATUS.search(log.getvalue())
    return {"is_valid": is_valid, "is_sent": is_sent, "http_status": status and int(status[1])}


if __name__ == "__main__":
    with join_parent().makefile("rw", encoding="utf-8") as parent:
        print(json.dumps(serve(json.loads(parent.readline()))), file=parent, flush=True)
        parent.readline()  # Windows drops an answer that is unread when its sender exits.
