"""Strict pools for demos, tests and pool developers. They pay nothing.

They build and judge headers with code of their own, so that they and the miner check one another.
"""
