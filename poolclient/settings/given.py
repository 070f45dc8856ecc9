"""Settings before they are checked: flat, and each with the place where the user wrote it."""

from dataclasses import dataclass
from typing import Generic

from typing_extensions import TypeVar

V = TypeVar("V", covariant=True, default=object)
Key = tuple[str | int, ...]
"""Such as ("pools", 0, "url")."""


@dataclass(frozen=True)
class Given(Generic[V]):
    value: V
    origin: str
    """The flag, the variable, or the file and key."""
