"""Tests the dashboard in a real Chromium. Each test runs at a desktop's size and at a phone's."""

import pytest

IN_THE_BROWSER = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="session")]
"""The marks of every test here. All share one browser, and so must share its event loop."""
