"""Strict pools for demos, tests and pool developers. They pay nothing.

They build and judge headers with code of their own, so that they and the miner check one another.
"""

from poolclient.algorithms import cryptonight
from poolclient.config.pool import transport_for
from poolclient.config.values import Transport
from poolclient.core.algorithm import Algorithm
from poolclient.testpool.base import BasePool
from poolclient.testpool.bismuth import BismuthPool
from poolclient.testpool.cryptonote import CryptoNotePool
from poolclient.testpool.stratum import StratumPool


def pool_type(algorithm: Algorithm) -> type[BasePool]:
    if algorithm.family == cryptonight.FAMILY:
        return CryptoNotePool
    return BismuthPool if transport_for(algorithm) is Transport.BISMUTH else StratumPool
