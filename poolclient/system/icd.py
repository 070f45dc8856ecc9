"""Asks an OpenCL driver for a property that pyopencl does not know.

pyopencl brings its own ICD loader, under a file name that differs from wheel to wheel. So the
driver is called as a loader calls it: through the table of functions that cl_khr_icd puts at the
start of every object.
"""

import ctypes
from ctypes import POINTER, c_int32, c_size_t, c_uint32, c_void_p

GET_DEVICE_INFO = 3
"""The place of clGetDeviceInfo in the table."""
CL_SUCCESS = 0

GetDeviceInfo = ctypes.CFUNCTYPE(c_int32, c_void_p, c_uint32, c_size_t, c_void_p, c_void_p)


def device_info(handle: int, parameter: int, size: int) -> bytes | None:
    """Return a device's property, or None if the driver does not give it."""
    table = ctypes.cast(handle, POINTER(POINTER(c_void_p)))[0]
    # A driver for version 2 of cl_khr_icd may leave the table empty.
    if not (function := table[GET_DEVICE_INFO]):
        return None
    value = ctypes.create_string_buffer(size)
    status = GetDeviceInfo(function)(handle, parameter, size, value, None)
    return value.raw if status == CL_SUCCESS else None
