"""Posts a notice as JSON, in our own form or in the form that a well-known service demands."""

import re
import ssl
from typing import Any

import aiohttp
from yarl import URL

from poolclient.net.transport import describe
from poolclient.outputs.notices.errors import DeliveryError
from poolclient.outputs.notices.notice import Notice
from poolclient.protocols.common.session import AGENT

TIMEOUT_SECONDS = 10
DISCORD_PATH = re.compile(r"/api(/v\d+)?/webhooks/\d+/[\w-]+/?")
SUPPRESS_EMBEDS = 4
NTFY_TOPIC = re.compile(r"/([\w-]{1,64})/?")


def request_for(url: URL, notice: Notice) -> tuple[URL, dict[str, Any]]:
    """Return the URL to post to, and the JSON to post."""
    text = f"{notice.title}\n{notice.text}"
    if DISCORD_PATH.fullmatch(url.path):
        return url, {"content": text, "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS}
    if url.host == "chat.googleapis.com":
        return url, {"text": text}
    if (url.host or "").startswith("ntfy.") and (topic := NTFY_TOPIC.fullmatch(url.path)):
        # ntfy reads JSON only at its root. At a topic's URL it would show the JSON as the message.
        root = url.with_path("/", keep_query=True)
        return root, {"topic": topic[1], "title": notice.title, "message": notice.text}
    return url, {
        "event": notice.event,
        "name": notice.name,
        "host": notice.host,
        "title": notice.title,
        "message": notice.text,
        "text": text,
        "problems": [each.model_dump(mode="json") for each in notice.problems],
        "ended": [each.model_dump(mode="json") for each in notice.ended],
    }


async def post(secret_url: str, notice: Notice) -> None:
    """Post a notice, or raise DeliveryError. aiohttp's errors quote the URL, so none is shown."""
    url, body = request_for(URL(secret_url), notice)
    try:
        async with aiohttp.request(
            "POST",
            url,
            json=body,
            headers={"User-Agent": AGENT},
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS),
        ) as response:
            status = response.status
    except TimeoutError:
        raise DeliveryError(f"it did not answer in {TIMEOUT_SECONDS} s") from None
    except ssl.SSLCertVerificationError:
        raise DeliveryError("its TLS certificate is not trusted", may_pass=False) from None
    except aiohttp.ClientConnectorError as error:
        raise DeliveryError(describe(error.os_error)) from None
    except (aiohttp.ClientError, OSError):
        raise DeliveryError("it hung up, or did not answer in HTTP") from None
    except ValueError:
        raise DeliveryError("the URL's host or login cannot be used", may_pass=False) from None
    if status not in range(200, 300):
        raise DeliveryError.of_status(status)
