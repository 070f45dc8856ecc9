"""Every family of algorithms mines shares that the built-in pool accepts."""

import re

import pytest

from poolclient.algorithms import FOLDERS

ALGORITHM_BY_FOLDER = {
    "bismuth": "bismuth",
    "scrypt": "scrypt",
    "sha256d": "sha256d",
    "scrypt_chacha": "scrypt-chacha:4",
    "whirlpoolx": "whirlpoolx",
    "cryptonight": "cn/upx2",
    "kawpow": "kawpow",
    "ethash": "etchash",
    "autolykos": "autolykos2",
}


@pytest.mark.parametrize("folder", FOLDERS)
async def test_the_demo_mines(start, folder):
    demo = await start("demo", "-a", ALGORITHM_BY_FOLDER[folder], "--shares", 2, "--http", "off")
    assert await demo.ended() == 0, demo.out + demo.err
    assert int(re.search(r"the pool counted (\d+) accepted", demo.out)[1]) >= 2
    assert " 0 hardware errors" in demo.out
    assert "restarting it" not in demo.out
    assert "cannot use the cache" not in demo.out
