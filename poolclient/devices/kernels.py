"""Where the kernels' sources are."""

import functools
import hashlib
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# Inside the package when installed from a wheel, beside it in a checkout.
KERNELS = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"


@functools.cache
def kernel_version() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(KERNELS.rglob("*.cl")))
    return hashlib.sha256(sources).hexdigest()[:16]
