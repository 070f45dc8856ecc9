"""Sets up the environment that OpenCL runtimes read when they load."""

import contextlib
import os
from importlib import metadata


def configure_runtimes() -> None:
    os.environ["PYOPENCL_NO_CACHE"] = "1"  # poolclient.opencl.program caches the binaries itself.

    # The `cpu` extra installs Intel's runtime where no OpenCL loader looks.
    with contextlib.suppress(metadata.PackageNotFoundError):
        files = metadata.files("intel-opencl-rt") or []
        ours = [os.path.realpath(file.locate()) for file in files if file.name == "libintelocl.so"]
        listed = os.environ.get("OCL_ICD_FILENAMES", "").split(":")
        os.environ["OCL_ICD_FILENAMES"] = ":".join(filter(None, dict.fromkeys(listed + ours)))
