"""The snapshot, and the outputs that render it."""
