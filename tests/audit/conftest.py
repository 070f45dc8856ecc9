import hashlib

import pytest

from poolclient.algorithms import FAMILIES
from poolclient.model.job import HashResult
from tests.protocols.conftest import clock

__all__ = ["clock"]


@pytest.fixture
def quick_cryptonight(monkeypatch):
    """Stand in for CryptoNight, at both the pool and the audit, with a hash that takes no time."""
    monkeypatch.setattr(
        type(FAMILIES["cryptonight"]),
        "hash",
        lambda self, algorithm, data: HashResult(hashlib.sha256(data).digest()),
    )
