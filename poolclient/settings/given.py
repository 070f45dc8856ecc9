"""A setting's unvalidated value, together with the place where the user wrote it."""

from dataclasses import dataclass
from typing import Generic

from typing_extensions import TypeVar

V = TypeVar("V", covariant=True, default=object)
Key = tuple[str | int, ...]
"""A key is the path to one setting, such as ("pools", 0, "url")."""


@dataclass(frozen=True)
class Given(Generic[V]):
    value: V
    origin: str
    """The flag, the variable, or the file and key that gave the value. Errors quote this."""
