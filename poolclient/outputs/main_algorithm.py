"""The part of the rig that mines one algorithm, for other miners' APIs, which have room for one.

Hashrates and difficulties of different algorithms have no meaningful sum.
"""

from dataclasses import dataclass

from poolclient.model.snapshot import DeviceStatus, PoolStatus, Rates, Snapshot

AT_REST = Rates(last_10s=0, last_1m=0, last_15m=0)


@dataclass(frozen=True)
class MainAlgorithm:
    pool: PoolStatus
    """The first pool that is being mined, or else the first pool. It decides the algorithm."""
    pools: list[PoolStatus]
    devices: list[DeviceStatus]
    hashrates: Rates
    hashes: int
    accepted_hashes: int


def main_algorithm(now: Snapshot) -> MainAlgorithm:
    pool = now.mined_pool or now.pools[0]
    pools = [each for each in now.pools if each.algorithm == pool.algorithm]
    if len(now.algorithms) <= 1:
        return MainAlgorithm(
            pool, pools, now.devices, now.hashrates, now.hashes, now.accepted_hashes
        )
    # A pool may give work for another variant than the one that its settings name.
    at_the_pool = [each.algorithm for each in now.devices if each.number in pool.devices]
    name = next(filter(None, at_the_pool), pool.algorithm)
    devices = [each for each in now.devices if each.algorithm == name or not now.is_mixed]
    for own in now.algorithms:
        if own.algorithm == name:
            return MainAlgorithm(
                pool, pools, devices, own.hashrates, own.hashes, own.accepted_hashes
            )
    return MainAlgorithm(pool, pools, devices, AT_REST, hashes=0, accepted_hashes=0)
