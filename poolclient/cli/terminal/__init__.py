"""The live view that `run` and `status --watch` show on a terminal. It imports rich."""
