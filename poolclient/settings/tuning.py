"""The tuning parameters that the operator gives: for the whole rig, a device or an algorithm."""

from typing import Annotated

from pydantic import Field

from poolclient.algorithms import parse_algorithm
from poolclient.config.fields import NOT_A_SWITCH, Devices, Section, parsed_by
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo

Value = Annotated[int, Field(ge=1, le=2**20), NOT_A_SWITCH]
FILTERS = ("devices", "algorithm")


class TuningRule(Section):
    """Each search checks the values that it uses, and ignores the keys that it has not got."""

    group: Value | None = None
    lanes: Value | None = None
    streams: Value | None = None
    rounds: Value | None = None
    gap: Value | None = None
    hashes: Value | None = None
    stored: bool = True
    devices: Devices = ()
    algorithm: Annotated[Algorithm | None, parsed_by(parse_algorithm)] = None

    @property
    def parameters(self) -> dict[str, int]:
        names = (name for name in TuningRule.model_fields if name not in ("stored", *FILTERS))
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def specificity(self) -> tuple[bool, bool]:
        """Of two rules that give one key, the one for which this is greater wins."""
        return bool(self.devices), self.algorithm is not None

    def is_for(self, algorithm: Algorithm) -> bool:
        """A name that leaves a parameter to the header covers every value of that parameter."""
        if self.algorithm is None or self.algorithm.name == algorithm.name:
            return True
        return not self.algorithm.is_settled and self.algorithm.family == algorithm.family


class TuningSettings(TuningRule):
    """This is the `[tuning]` table, and its `rules` are the `[[tuning]]` tables."""

    rules: tuple[TuningRule, ...] = ()

    def for_device(self, device: DeviceInfo) -> "TuningSettings":
        """Return only the rules that concern a device, so that two results can be compared."""
        own = TuningRule.model_construct(
            **{name: getattr(self, name) for name in self.model_fields_set - {"rules"}}
        )
        rules = (rule for rule in (own, *self.rules) if device.is_among(rule.devices))
        return TuningSettings(rules=tuple(rule for rule in rules if rule.model_fields_set))

    def choose(self, device: DeviceInfo, algorithm: Algorithm) -> TuningRule:
        """Merge the rules for a device and an algorithm. Of two equal rules the later one wins."""
        merged: dict[str, object] = {}
        for rule in sorted(self.for_device(device).rules, key=lambda rule: rule.specificity):
            if rule.is_for(algorithm):
                merged |= {name: getattr(rule, name) for name in rule.model_fields_set}
        return TuningRule.model_validate({k: v for k, v in merged.items() if k not in FILTERS})
