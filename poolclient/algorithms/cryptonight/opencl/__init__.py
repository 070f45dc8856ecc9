"""The CryptoNight search, for every variant."""

from poolclient.algorithms.cryptonight.opencl.search import CryptoNightSearch

SEARCH = CryptoNightSearch
