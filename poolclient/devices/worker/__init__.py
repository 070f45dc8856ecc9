"""The program that runs in a device process."""
