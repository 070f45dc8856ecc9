"""Values and bookkeeping that every part shares. Nothing here does I/O or reads a clock."""
