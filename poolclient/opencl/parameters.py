"""Describes a search's tuning parameters, and checks the values that are configured for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from poolclient.model.errors import UsageError


@dataclass(frozen=True)
class TuningParameter:
    """A tuning parameter's default, the values that can work, and those worth trying in a tune."""

    default: int
    allowed: Sequence[int]
    promising: Sequence[int]

    def read(self, key: str, tuning: Mapping[str, int]) -> tuple[int, ...]:
        """Return the value to use, followed by up to four others for the tuner to try."""
        value = setting(tuning, key, self.allowed) or self.default
        others = (n for n in (self.default, *self.promising) if n in self.allowed)
        return tuple(dict.fromkeys((value, *others)))[:5]


def read_parameters(
    tuning: Mapping[str, int], **parameters: TuningParameter
) -> dict[str, tuple[int, ...]]:
    return {key: parameter.read(key, tuning) for key, parameter in parameters.items()}


def setting(tuning: Mapping[str, int], key: str, allowed: Sequence[int]) -> int | None:
    """Return the value configured for `key`, or None. Raises UsageError if it is not allowed."""
    value = tuning.get(key)
    if value is None or value in allowed:
        return value
    raise UsageError(f"tuning.{key} must be {_described(allowed)} here, not {value}")


def _described(allowed: Sequence[int]) -> str:
    if not isinstance(allowed, range):
        return "one of " + ", ".join(map(str, allowed))
    kind = f"a multiple of {allowed.step} " if allowed.step > 1 else ""
    return f"{kind}from {allowed[0]} to {allowed[-1]}"
