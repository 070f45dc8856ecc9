"""The OpenCL layer: devices, programs, buffers and launches.

Only a device process imports this package.
"""
