"""Devices, programs, buffers and launches. Only a device process imports this package."""
