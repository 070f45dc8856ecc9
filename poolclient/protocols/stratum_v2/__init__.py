"""Stratum V2's Mining Protocol, as a mining device speaks it."""
