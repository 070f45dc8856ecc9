"""An algorithm is one folder and a protocol is one folder, each with one line in its registry."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = [
    path
    for folder in ("poolclient", "kernels")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".py", ".cl", ".js", ".html")
]
ALGORITHM_REGISTRY = "poolclient/algorithms/__init__.py"
PROTOCOL_REGISTRY = "poolclient/protocols/registry.py"


@pytest.mark.parametrize(
    ("name", "words", "registries"),
    [
        ("whirlpoolx", "whirlpool", [ALGORITHM_REGISTRY]),
        ("bismuth", "bismuth|heavy3", [ALGORITHM_REGISTRY, PROTOCOL_REGISTRY]),
    ],
)
def test_outside_its_own_files_a_coin_is_named_only_in_the_registries(name, words, registries):
    naming = [
        path.relative_to(ROOT).as_posix()
        for path in SOURCES
        if name not in (path.stem, *path.relative_to(ROOT).parts)
        for line in path.read_text("utf-8").splitlines()
        if re.search(words, line, re.IGNORECASE)
    ]
    assert sorted(naming) == registries
