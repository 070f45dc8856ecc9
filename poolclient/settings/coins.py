"""Turns each `coin` setting into the `algorithm` setting beside it."""

import logging
from collections.abc import Mapping

from poolclient.algorithms import UnknownCoinError, parse_algorithm, parse_coin
from poolclient.config.fields import as_utf8
from poolclient.model.errors import UsageError
from poolclient.settings.given import Given, Key

log = logging.getLogger(__name__)


def with_algorithms_of_coins(given: Mapping[Key, Given]) -> dict[Key, Given]:
    """Return the settings with an algorithm for each coin. Raises UsageError if the two differ.

    Other miners take a coin as a hint beside the algorithm. So there, an unknown coin is ignored.
    """
    settings = dict(given)
    for key in (key for key in given if key[-1] == "coin"):
        named, beside = given[key], (*key[:-1], "algorithm")
        if not isinstance(named.value, str):
            raise UsageError(f"{named.origin}: must be a coin's name or ticker, in quotes")
        try:
            coin = parse_coin(as_utf8(named.value))
        except UsageError as error:
            if not isinstance(error, UnknownCoinError) or beside not in given:
                raise UsageError(f"{named.origin}: {error}") from None
            log.warning(
                "%s is ignored, since %s decides: %s", named.origin, given[beside].origin, error
            )
            del settings[key]
            continue
        if beside in given and (other := _name_of(given[beside])) != coin.algorithm:
            raise UsageError(
                f"{named.origin} means {coin.algorithm}, which mines {coin.name}, but "
                f"{given[beside].origin} means {other}; remove the one that is wrong"
            )
        # A coin's name is also a name of its algorithm, and brings the chain's parameters with it.
        settings[beside] = Given(coin.name, named.origin)
    return settings


def _name_of(algorithm: Given) -> str:
    try:
        return parse_algorithm(str(algorithm.value)).name
    except UsageError as error:
        raise UsageError(f"{algorithm.origin}: {error}") from None
