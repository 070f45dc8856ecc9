"""Sets up the environment that OpenCL runtimes read when they load."""

import contextlib
import os
from importlib import metadata
from pathlib import Path

from poolclient.system import native

INTEL_LIBRARIES = ("libintelocl.so", "intelocl64.dll")


def configure_runtimes() -> None:
    os.environ["PYOPENCL_NO_CACHE"] = "1"  # poolclient.opencl.program caches the binaries itself.

    # The `cpu` extra installs Intel's runtime where no OpenCL loader looks.
    with contextlib.suppress(metadata.PackageNotFoundError):
        files = metadata.files("intel-opencl-rt") or []
        ours = [os.path.realpath(file.locate()) for file in files if file.name in INTEL_LIBRARIES]
        listed = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
        libraries = filter(None, dict.fromkeys(listed + ours))
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(libraries)
        for library in ours:
            native.processes.find_libraries_beside(Path(library))
