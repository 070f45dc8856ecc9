"""The setting that names the operator's own copy of the Heavy3 file."""

from dataclasses import replace
from pathlib import Path

from poolclient.algorithms.bismuth import BismuthAlgorithm
from poolclient.algorithms.options import Flag, Option
from poolclient.config.fields import File
from poolclient.model.algorithm import Algorithm


def _apply(algorithm: Algorithm, file: Path | None) -> Algorithm:
    if file and isinstance(algorithm, BismuthAlgorithm) and algorithm.heavy3_file:
        return replace(algorithm, heavy3_file=file)
    return algorithm


FLAG = Flag(("--heavy3",), ("heavy3_file",), "FILE", "your copy of Bismuth's heavy3a.bin")
OPTIONS = [Option("heavy3_file", File, None, (FLAG,), _apply)]
