"""The settings and flags that belong to one algorithm, gathered from the algorithms' folders."""

import functools
import importlib
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from poolclient.algorithms import FOLDERS
from poolclient.model.algorithm import Algorithm


@dataclass(frozen=True)
class Flag:
    names: tuple[str, ...]
    key: tuple[str, ...]
    """The setting that the flag sets, such as ("nfactor", "start")."""
    metavar: str
    help: str


@dataclass(frozen=True)
class Option:
    """A top-level setting or section of the configuration that belongs to one algorithm."""

    key: str
    annotation: Any
    default: object
    flags: tuple[Flag, ...]
    apply: Callable[[Algorithm, Any], Algorithm]
    """This function applies the setting's value to an algorithm. It returns an algorithm that the
    setting does not concern unchanged."""


@functools.cache
def algorithm_options() -> list[Option]:
    modules = (f"poolclient.algorithms.{folder}.options" for folder in FOLDERS)
    present = filter(importlib.util.find_spec, modules)
    return [option for name in present for option in importlib.import_module(name).OPTIONS]
