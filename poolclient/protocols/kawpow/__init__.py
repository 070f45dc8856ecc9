"""Stratum as the pools of KawPow and its variants speak it."""
