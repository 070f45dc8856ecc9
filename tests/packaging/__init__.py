"""The files that install poolclient, judged by the programs that will read them."""

import subprocess
from pathlib import Path

from tests.programs import require

ROOT = Path(__file__).parents[2]


def output_of(program, *arguments, **options):
    """All that a program prints. It must succeed."""
    done = subprocess.run(
        [require(program), *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout
