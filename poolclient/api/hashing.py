"""Hashes on the host, with the code that checks every share and with no OpenCL."""

import functools

from poolclient.algorithms import family_of, for_input, parse_algorithm, reference_hash
from poolclient.api.arguments import HIGHEST_HEIGHT, check_number
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError


def digest(algorithm: str, data: bytes, height: int | None = None) -> bytes:
    """Return the hash of a header or a blob, as `poolclient hash` prints it.

    Raises UsageError for an unknown algorithm, data of the wrong length, or a missing height.
    """
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(
            f"data must be bytes, not {type(data).__name__}; for hex, use bytes.fromhex"
        )
    check_number("height", height, 0, HIGHEST_HEIGHT, whole=True)
    named, data = parse_algorithm(algorithm), bytes(data)
    if named.needs_height and height is None:
        raise UsageError(f"{named} depends on the block's height: give height")
    chosen = named.at_height(height)
    check_input(chosen, data, "data")
    family_of(chosen).require_host_memory(for_input(chosen, data))
    _provide_file(named)
    return reference_hash(chosen, data)


def check_input(algorithm: Algorithm, data: bytes, name: str) -> None:
    """Raise UsageError, which calls the data by `name`, unless the algorithm can hash it."""
    family = family_of(algorithm)
    if len(data) not in (sizes := family.input_sizes):
        taken = " or ".join(map(str, sizes)) if len(sizes) < 3 else f"{sizes[0]} to {sizes[-1]}"
        problem = f"{name} has {len(data)} bytes, but {algorithm} takes {taken}"
        parts = family.input_parts
        raise UsageError(f"{problem}: {parts}, as one argument" if parts else problem)
    # This raises UsageError if the input is too short for the chosen CryptoNight variant.
    for_input(algorithm, data)


@functools.cache
def _provide_file(algorithm: Algorithm) -> None:
    """Check or make any file that the hash reads. That takes seconds, so it is done only once."""
    family_of(algorithm).provide_file(algorithm, lambda activity, fraction: None)
