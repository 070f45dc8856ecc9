"""Checks for the platforms that the tests cannot run on."""
