"""Finds the search that runs an algorithm's kernels, in the algorithm's own folder."""

import importlib
from collections.abc import Callable
from typing import Any, cast

import pyopencl as cl

from poolclient.algorithms import family_of
from poolclient.model.algorithm import Algorithm, DatasetSource
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.search import Search


def search_type(algorithm: Algorithm) -> Callable[[cl.Context, Hardware, Algorithm], Search]:
    folder = type(family_of(algorithm)).__module__
    return cast(type[Any], importlib.import_module(f"{folder}.opencl").SEARCH)


def open_search(
    context: cl.Context,
    hardware: Hardware,
    algorithm: Algorithm,
    source: DatasetSource = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Search:
    """Allocate the memory, build the kernels and fill the dataset.

    Raises UsageError if there is too little memory for the algorithm, or the tuning cannot work.
    """
    search = search_type(algorithm)(context, hardware, algorithm)
    for fraction in search.fill_dataset(source):
        on_progress(fraction)
    switch_search(search, algorithm, on_progress)
    return search


def switch_search(
    search: Search,
    algorithm: Algorithm,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> None:
    """Change a drained search to an algorithm that can keep the search's memory."""
    search.build_kernels_for(algorithm)
    for fraction in search.update_dataset():
        on_progress(fraction)
