"""Builds the small values that tests start from."""

from dataclasses import dataclass
from fractions import Fraction

import pytest

from poolclient.algorithms import parse_algorithm
from poolclient.model.device import DeviceInfo
from poolclient.model.job import Header, Job
from poolclient.model.target import Target

SCRYPT, SHA256D = parse_algorithm("scrypt"), parse_algorithm("sha256d")
CARD = DeviceInfo(0, "gpu", "d", "driver", 1, 1)


@dataclass(frozen=True)
class Counting:
    """A template whose headers hold `start`, `start` + 1, and so on."""

    start: int = 0
    count: int = 3

    def header(self, index):
        return Header((self.start + index).to_bytes(76, "little") + bytes(4), 76)


def make_job(**changes):
    fields = {
        "id": "1",
        "algorithm": SHA256D,
        "template": Counting(),
        "target": Target(2**256 - 1),
        "difficulty": Fraction(1),
    }
    return Job(**fields | changes)


def slow_case(*values):
    """Mark one case of a test as slow, because it computes for seconds."""
    return pytest.param(*values, marks=pytest.mark.slow)
