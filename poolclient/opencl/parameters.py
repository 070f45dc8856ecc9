"""A setting of a search: what it would choose, what can work, and what is worth trying."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from poolclient.model.errors import UsageError


@dataclass(frozen=True)
class TuningParameter:
    default: int
    allowed: Sequence[int]
    promising: Sequence[int]

    def read(self, key: str, tuning: Mapping[str, int]) -> tuple[int, ...]:
        """The value to use, then the others to try."""
        value = setting(tuning, key, self.allowed) or self.default
        others = (n for n in (self.default, *self.promising) if n in self.allowed)
        return tuple(dict.fromkeys((value, *others)))[:5]


def read_parameters(
    tuning: Mapping[str, int], **parameters: TuningParameter
) -> dict[str, tuple[int, ...]]:
    return {key: parameter.read(key, tuning) for key, parameter in parameters.items()}


def setting(tuning: Mapping[str, int], key: str, allowed: Sequence[int]) -> int | None:
    value = tuning.get(key)
    if value is None or value in allowed:
        return value
    raise UsageError(f"tuning.{key} must be {_described(allowed)} here, not {value}")


def _described(allowed: Sequence[int]) -> str:
    if not isinstance(allowed, range):
        return "one of " + ", ".join(map(str, allowed))
    kind = f"a multiple of {allowed.step} " * (allowed.step > 1)
    return f"{kind}from {allowed[0]} to {allowed[-1]}"
