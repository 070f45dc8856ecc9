"""Checks the kernels and plans for AMD and Intel GPUs, on a machine that has neither."""
