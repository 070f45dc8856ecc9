"""The OpenCL host code that several algorithms share."""
