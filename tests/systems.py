"""Marks for the tests that can run on only one operating system. Each says why."""

import sys

import pytest

IS_WINDOWS = sys.platform == "win32"


def linux_only(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=reason)
