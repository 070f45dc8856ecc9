"""The settings for notices. The URL is a secret, so messages quote only its scheme."""

import re
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import PlainValidator
from yarl import URL

from poolclient.config.duration import parse_duration
from poolclient.config.fields import File, Secret, Section, read_secret
from poolclient.model.errors import UsageError

LONGEST_URL = 2048
LONGEST_WAIT = 86400
WRAPPERS = "\"'<>`\u2018\u2019\u201c\u201d"
"""A URL that is copied from a page or a shell command often comes with these around it."""
SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9]{1,15})://")
URL_FAULTS = {
    r"\n": "it has more than one line; give one URL and nothing else",
    r"[\s\x00-\x1f\x7f]": "it has a space in it; give one URL, and write a space as %20",
    r"[,;]\w+://": "it is a list; give one URL",
    r"^\w+://$": "it ends after the scheme",
}


@dataclass(frozen=True)
class NoticeUrl:
    scheme: str
    secret: str = field(repr=False)
    """The whole URL."""

    @property
    def is_webhook(self) -> bool:
        return self.scheme in ("http", "https")

    def __str__(self) -> str:
        return f"{self.scheme}://***"


def parse_notice_url(text: str) -> NoticeUrl:
    """Parse a URL, or raise UsageError with the cause."""
    if len(text) > LONGEST_URL:
        raise UsageError(f"it is longer than {LONGEST_URL:,} characters")
    if not (start := SCHEME.match(text)):
        raise UsageError("it must begin with https://, http:// or a service such as ntfy://")
    for pattern, cause in URL_FAULTS.items():
        if re.search(pattern, text):
            raise UsageError(cause)
    if not text.isprintable():
        raise UsageError("it has an invisible character in it; copy it again")
    scheme = start[1].lower()
    url = NoticeUrl(scheme, f"{scheme}://{text[start.end() :]}")
    if url.is_webhook and not _has_a_host(url.secret):
        raise UsageError("its host or its port cannot be read")
    return url


def _has_a_host(url: str) -> bool:
    try:
        return bool((URL(url).host or "").encode("idna"))
    except ValueError:
        return False


def _after(value: object) -> float:
    if (seconds := parse_duration(str(value))) > LONGEST_WAIT:
        raise UsageError(f"it may be at most a day, not '{value}'")
    return seconds


class NotifySettings(Section):
    url: Secret = None
    url_file: File = None
    after: Annotated[float, PlainValidator(_after)] = 120

    def resolve(self) -> NoticeUrl | None:
        """Return the URL, or None if notices are off. Raises UsageError."""
        given = read_secret(self.url, self.url_file)
        if given is None or (text := given.strip().strip(WRAPPERS)).lower() == "off":
            return None
        try:
            return parse_notice_url(text)
        except UsageError as error:
            source = f"the URL in {self.url_file}" if self.url_file else "notify.url (--notify)"
            raise UsageError(f"{source}: {error if text else 'it is empty'}") from None
