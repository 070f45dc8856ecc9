"""Mining as one call that blocks."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from poolclient.api.background import Background, wait_for_any
from poolclient.api.miner import Miner
from poolclient.api.values import Result


def mine(
    *,
    algorithm: str | None = None,
    url: str | Sequence[str] | None = None,
    user: str | None = None,
    password: str | None = None,
    payout: str | None = None,
    cookie: str | os.PathLike[str] | None = None,
    devices: int | str | Sequence[int] | None = None,
    threads: int | None = None,
    shares: int | None = None,
    time_limit: float | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Result:
    """Mine until `shares` are accepted or `time_limit` seconds have passed, and return the result.

    The keywords are those of `Miner`. Raises UsageError if they are wrong, and FatalError if mining
    cannot go on. On a KeyboardInterrupt, it stops the miner before it lets the exception pass.
    """
    # At this point, the local variables are exactly the keywords.
    miner = Miner(**locals())
    with Background(lambda: _mine_to_the_end(miner), miner.stop) as background:
        wait_for_any(background.outcome)
    return background.outcome.result()


async def _mine_to_the_end(miner: Miner) -> Result:
    async with miner:
        return await miner.wait()
