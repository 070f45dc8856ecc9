"""The entry point of a device process. Its arguments are a socket's descriptor and a parent id."""

import contextlib
import gc
import os
import socket
import sys

from poolclient.devices.opencl.channel import Channel
from poolclient.devices.opencl.linux import die_with_parent
from poolclient.devices.opencl.runtime import configure_runtimes

die_with_parent(int(sys.argv[2]))
configure_runtimes()

from poolclient.devices.opencl.worker import serve  # noqa: E402 (pyopencl reads the environment)

gc.freeze()  # A collection that looked at every module would outlast the launches in flight.
with contextlib.suppress(EOFError, ConnectionError):
    serve(Channel(socket.socket(fileno=int(sys.argv[1]))))
os._exit(0)  # Drivers can hang or crash in their exit handlers.
