"""The value types that settings are made of, and the files in which state is stored."""
