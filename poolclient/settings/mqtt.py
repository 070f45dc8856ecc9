"""The MQTT settings, and the broker address and login that they resolve to."""

import re
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

from poolclient.config.fields import (
    File,
    Secret,
    Section,
    check_certificates,
    on_this_host,
    parsed_by,
    read_secret,
)
from poolclient.config.values import Address, parse_address
from poolclient.model.errors import UsageError

PORTS = {"mqtt": 1883, "mqtts": 8883}
LONGEST_LOGIN = 1024


@dataclass(frozen=True)
class BrokerUrl:
    scheme: str
    address: Address
    user: str = ""
    password: str = field(default="", repr=False)

    @property
    def tls(self) -> bool:
        return self.scheme == "mqtts"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.address}"


@dataclass(frozen=True)
class Broker:
    url: BrokerUrl
    user: str
    password: str = field(repr=False)
    tls_ca_file: Path | None
    id: str
    discovery_prefix: str
    commands: bool


def _url(text: str) -> BrokerUrl | None:
    match = re.fullmatch(r"(?:([\w+.-]*)://)?(?:(.*)@)?(.*?)/?", text.strip(), re.DOTALL)
    assert match
    if match[0].lower() == "off":
        return None
    if (scheme := (match[1] or "mqtt").lower()) not in PORTS:
        raise UsageError(f"a broker is mqtt://, or mqtts:// for TLS, not {scheme}://")
    user, _, password = map(unquote, (match[2] or "").partition(":"))
    return BrokerUrl(scheme, parse_address(match[3], default_port=PORTS[scheme]), user, password)


def _as_id(text: str) -> str:
    return re.sub("[^A-Za-z0-9_-]", "_", text)


def _id(text: str) -> str:
    if not re.fullmatch(r"([A-Za-z0-9_-]|\{hostname\}){1,64}", text):
        raise UsageError(f"an id is up to 64 letters, digits, '_' and '-', not '{text}'")
    return _as_id(on_this_host(text))


def _prefix(text: str) -> str:
    if not re.fullmatch(r"[\w./-]{1,128}", prefix := text.strip().rstrip("/"), re.ASCII):
        raise UsageError(f"a prefix is letters, digits, '_', '.', '-' and '/', not '{text}'")
    return prefix


class MqttSettings(Section):
    url: Annotated[BrokerUrl | None, parsed_by(_url)] = None
    user: Annotated[str, parsed_by(str.strip)] = ""
    password: Secret = None
    password_file: File = None
    tls_ca_file: File = None
    commands: bool = False
    id: Annotated[str, parsed_by(_id)] = ""
    discovery_prefix: Annotated[str, parsed_by(_prefix)] = "homeassistant"

    def resolve(self, name: str) -> Broker | None:
        """Return the broker for the instance called `name`, or None if MQTT is off."""
        if self.url is None:
            return None
        if self.tls_ca_file and not self.url.tls:
            raise UsageError(f"{self.url} has a certificate to check but no TLS: write mqtts://")
        check_certificates(self.tls_ca_file)
        user = self.user or self.url.user
        password = read_secret(self.password, self.password_file) or self.url.password
        if password and not user:
            raise UsageError(f"{self.url} has a password but no user: set mqtt.user")
        if len(user + password) > LONGEST_LOGIN or not (user + password).isprintable():
            raise UsageError(f"the login for {self.url} is not one line of up to 1,024 characters")
        own_id = self.id or _as_id(f"{socket.gethostname()}-{name}")
        return Broker(
            self.url, user, password, self.tls_ca_file, own_id, self.discovery_prefix, self.commands
        )
