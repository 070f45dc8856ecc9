"""Stratum as the pools of Ergo speak it."""
