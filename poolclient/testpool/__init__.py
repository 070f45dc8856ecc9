"""A strict Stratum pool for demos, tests and pool developers. It pays nothing.

It builds and judges headers with code of its own, so that it and the miner check one another.
"""
