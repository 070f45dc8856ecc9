"""Checks the numbers that a program passes."""

from poolclient.model.errors import UsageError

HIGHEST_HEIGHT = 2**63


def check_number(
    name: str, value: float | None, least: float, most: float = 1e9, *, whole: bool = False
) -> None:
    """Raise UsageError unless the value is None, or a number in the range."""
    if value is None:
        return
    is_number = isinstance(value, int if whole else int | float) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        kind = "a whole number" if whole else "a number"
        raise UsageError(f"{name} must be {kind} from {least:g} to {most:.0f}, not {value!r}")
