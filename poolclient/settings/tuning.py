"""The tuning parameters that the operator gives: for the whole rig, a device or an algorithm."""

from typing import Annotated

from pydantic import Field

from poolclient.algorithms import parse_algorithm
from poolclient.config.fields import NOT_A_SWITCH, Section, SomeDevices, parsed_by
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo

Value = Annotated[int, Field(ge=1, le=2**20), NOT_A_SWITCH]
FILTERS = ("devices", "algorithm")


class TuningRule(Section):
    """Tuning parameters, optionally restricted to some devices or to one algorithm.

    Each algorithm's search validates the parameters that it uses, and ignores the others.
    """

    group: Value | None = None
    lanes: Value | None = None
    streams: Value | None = None
    rounds: Value | None = None
    gap: Value | None = None
    hashes: Value | None = None
    reads: Value | None = None
    tables: Value | None = None
    buffer: Value | None = None
    stored: bool = True
    devices: SomeDevices = ()
    algorithm: Annotated[Algorithm | None, parsed_by(parse_algorithm)] = None

    @property
    def parameters(self) -> dict[str, int]:
        names = (name for name in TuningRule.model_fields if name not in ("stored", *FILTERS))
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def specificity(self) -> tuple[bool, ...]:
        """The rule's rank. Where two rules set the same parameter, the higher rank wins.

        Naming devices counts most, and then naming an algorithm. After that, device numbers beat
        `gpu` or `cpu`, and a full name such as `scrypt-chacha:14` beats `scrypt-chacha`.
        """
        has_numbers = bool(self.devices) and all(isinstance(each, int) for each in self.devices)
        has_full_name = self.algorithm is not None and self.algorithm.is_settled
        return bool(self.devices), self.algorithm is not None, has_numbers, has_full_name

    def is_for(self, algorithm: Algorithm) -> bool:
        """Tell whether the rule applies to an algorithm.

        A rule for `scrypt-chacha`, whose N-factor comes from the header, covers every N-factor.
        """
        if self.algorithm is None or self.algorithm.name == algorithm.name:
            return True
        return not self.algorithm.is_settled and self.algorithm.family == algorithm.family


class TuningSettings(TuningRule):
    """The `[tuning]` table, with the `[[tuning]]` tables in `rules`."""

    rules: tuple[TuningRule, ...] = ()

    def for_device(self, device: DeviceInfo) -> "TuningSettings":
        """Return only the rules that apply to a device.

        A reload compares these to see whether the device's tuning has changed.
        """
        own = TuningRule.model_construct(
            **{name: getattr(self, name) for name in self.model_fields_set - {"rules"}}
        )
        rules = (rule for rule in (own, *self.rules) if device.is_among(rule.devices))
        return TuningSettings(rules=tuple(rule for rule in rules if rule.model_fields_set))

    def choose(self, device: DeviceInfo, algorithm: Algorithm) -> TuningRule:
        """Merge the rules that apply to a device and an algorithm into one rule.

        The more specific rule wins, and of two equally specific rules the later one wins.
        """
        merged: dict[str, object] = {}
        for rule in sorted(self.for_device(device).rules, key=lambda rule: rule.specificity):
            if rule.is_for(algorithm):
                merged |= {name: getattr(rule, name) for name in rule.model_fields_set}
        return TuningRule.model_validate({k: v for k, v in merged.items() if k not in FILTERS})
