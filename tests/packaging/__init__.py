"""Tests the files that install poolclient, with the programs that will read them."""

import subprocess
from pathlib import Path

from tests.programs import require

ROOT = Path(__file__).parents[2]


def output_of(program, *arguments, **options):
    """Run a program that must succeed, and return all that it printed."""
    done = subprocess.run(
        [require(program), *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout
