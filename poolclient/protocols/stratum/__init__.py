"""Stratum V1 as Bitcoin and its relatives speak it."""
