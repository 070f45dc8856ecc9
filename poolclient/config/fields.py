"""The field types and validators that the sections of the settings share."""

import contextlib
import os
import socket
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    SecretStr,
    model_validator,
)

from poolclient.config.values import parse_selection
from poolclient.model.device import Selection
from poolclient.model.errors import UsageError, cause_of

LARGEST_FILE = 2**20
CREDENTIALS = "CREDENTIALS_DIRECTORY"


def is_credential(path: object) -> bool:
    """Tell whether a path begins with systemd's $CREDENTIALS_DIRECTORY."""
    return str(path).partition("/")[0] in (f"${CREDENTIALS}", f"${{{CREDENTIALS}}}")


def expand_home(path: str | Path) -> Path:
    """Expand a leading ~ or $CREDENTIALS_DIRECTORY. Raises UsageError for an unusable path."""
    if "\0" in str(path):
        raise UsageError(f"{str(path)!r} is not the name of a file")
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        raise UsageError(f"this locale cannot encode the name {path}; set LC_ALL=C.UTF-8") from None
    if is_credential(path):
        if CREDENTIALS not in os.environ:
            raise UsageError(f"{path} is a systemd credential, and ${CREDENTIALS} is not set")
        return Path(os.environ[CREDENTIALS], str(path).partition("/")[2])
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown user)


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it with the UTF-8 encoding") from None
    if len(text) > LARGEST_FILE:
        raise UsageError(f"{path} is larger than 1 MiB")
    return text


def parsed_by(parse: Callable[[str], Any]) -> PlainValidator:
    def validate(value: object) -> Any:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise ValueError("must be text in quotes")
        return parse(as_utf8(str(value)))

    return PlainValidator(validate)


def _refuse_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


NOT_A_SWITCH = BeforeValidator(_refuse_switch)


def _file(value: object) -> Path:
    if not isinstance(value, str | Path) or not value:
        raise ValueError("must be the name of a file")
    return expand_home(value)


def read_secret(given: SecretStr | None, file: Path | None) -> str | None:
    if file is not None:
        return read_text(file).rstrip("\n")
    return None if given is None else given.get_secret_value()


def as_utf8(text: str) -> str:
    """Decode as UTF-8 the bytes of a flag or variable that an ASCII locale left undecoded."""
    with contextlib.suppress(UnicodeError):
        return text.encode(errors="surrogateescape").decode()
    return text


def on_this_host(name: str) -> str:
    return name.replace("{hostname}", socket.gethostname())


def check_certificates(file: Path | None) -> None:
    try:
        if file:
            ssl.create_default_context(cafile=file)
    except OSError as error:
        why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else cause_of(error)
        raise UsageError(f"cannot use {file}: {why}") from None


def joined(value: object) -> str:
    """Join a list with spaces, so that `[0, 1]` and `"0 1"` can be parsed in the same way."""
    return " ".join(map(str, value if isinstance(value, list) else [value]))


def _devices(value: object) -> Selection:
    """Read a list of devices. In a variable or a flag, it may be in brackets as it is in TOML."""
    return parse_selection(joined(value).strip().removeprefix("[").removesuffix("]"))


def _some_devices(value: object) -> Selection:
    if selection := _devices(value):
        return selection
    raise UsageError("it names no device; to mean every device, leave it out")


Devices = Annotated[Selection, PlainValidator(_devices)]
SomeDevices = Annotated[Selection, PlainValidator(_some_devices)]
File = Annotated[Path | None, PlainValidator(_file)]
Secret = Annotated[SecretStr | None, parsed_by(SecretStr)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False
    )

    @model_validator(mode="after")
    def _one_of_each_secret(self) -> Self:
        for name in self.model_fields_set:
            if f"{name}_file" in self.model_fields_set:
                raise ValueError(f"give {name} or {name}_file, not both")
        return self
