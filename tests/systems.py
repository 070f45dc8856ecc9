"""Skips the tests that cannot run on Windows. Each says why."""

import ctypes
import importlib
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")


def linux_only(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=reason)


def moneros_code():
    """Return the module that wraps Monero's own hashes, or skip the test where there is none."""
    if IS_WINDOWS:
        pytest.skip("py-cryptonight has no wheel for Windows")
    return importlib.import_module("pycryptonight")
