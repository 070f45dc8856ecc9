"""A strict pool to test miners against. docs/python.md describes it.

Its pytest fixtures are in `poolclient.testing.fixtures`, which alone needs pytest.
"""

from poolclient.testing._pool import Fault, Pool, Tally

__all__ = ["Fault", "Pool", "Tally"]
