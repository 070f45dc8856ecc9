"""The settings of a chain whose N-factor schedule is not Yacoin's."""

from dataclasses import replace
from typing import Annotated, Self

from pydantic import Field, model_validator

from poolclient.algorithms.options import Flag, Option
from poolclient.algorithms.scrypt_chacha import LARGEST_NFACTOR, ChachaAlgorithm, Schedule
from poolclient.config.fields import NOT_A_SWITCH, Section
from poolclient.model.algorithm import Algorithm


class NfactorSettings(Section):
    start: Annotated[int, Field(ge=0, lt=2**32), NOT_A_SWITCH] = Schedule.start
    min: Annotated[int, Field(ge=0, le=LARGEST_NFACTOR), NOT_A_SWITCH] = Schedule.least
    max: Annotated[int, Field(ge=0, le=LARGEST_NFACTOR), NOT_A_SWITCH] = Schedule.most

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self


def _apply(algorithm: Algorithm, nfactor: NfactorSettings) -> Algorithm:
    if not (isinstance(algorithm, ChachaAlgorithm) and algorithm.schedule):
        return algorithm
    # A coin has a start of its own, which only a start that was given replaces.
    start = nfactor.start if "start" in nfactor.model_fields_set else algorithm.schedule.start
    return replace(algorithm, schedule=Schedule(start, nfactor.min, nfactor.max))


FLAGS = (
    Flag(
        ("--nfactor-start", "--starttime", "--sj-time"),
        ("nfactor", "start"),
        "TIME",
        "the Unix time at which scrypt-chacha's N-factor schedule starts (default: Yacoin's)",
    ),
    Flag(
        ("--nfactor-min", "--nfmin", "--sj-nfmin"), ("nfactor", "min"), "N", "its lowest N-factor"
    ),
    Flag(("--nfactor-max", "--nfmax", "--sj-nfmax"), ("nfactor", "max"), "N", "its highest"),
)
OPTIONS = [Option("nfactor", NfactorSettings, NfactorSettings(), FLAGS, _apply)]
