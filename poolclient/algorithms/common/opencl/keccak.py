"""The constants that `kernels/lib/keccak.cl` takes as macros."""

from poolclient.algorithms.common.keccak import ROUND_CONSTANTS
from poolclient.opencl.program import listed

KECCAK = {"KECCAK_CONSTANTS": listed(ROUND_CONSTANTS, "ul")}
