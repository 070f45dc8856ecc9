"""The frozen values that all parts share. Nothing here does I/O or reads a clock."""
