"""Reports the service's status to systemd, and does nothing when run outside systemd.

Readiness and the watchdog's keep-alives do not depend on any pool being up, because restarting the
miner would not bring a pool back.
"""

import asyncio
from collections.abc import Callable
from typing import NoReturn

from poolclient.model.problems import count_problems
from poolclient.model.snapshot import Snapshot
from poolclient.model.text import format_rate
from poolclient.system.systemd import notify, watchdog_seconds

STATUS_SECONDS = 5


def status_line(now: Snapshot) -> str:
    shares = f"{now.shares.accepted} accepted, {now.shares.rejected + now.shares.stale} refused"
    if now.problems:
        shares += f"; {count_problems(now.problems)}"
    if now.reload_error:
        shares += f"; not reloaded: {now.reload_error}"
    if now.reason or not now.mined_pools:
        return f"{now.state}: {now.reason}; {shares}"
    watts = "" if now.power.watts is None else f" for {now.power.watts:.0f} W"
    pools = ", and ".join(
        f"{pool.algorithm} at {pool.url}: {format_rate(pool.hashrate)}" for pool in now.mined_pools
    )
    return f"mining {pools}{watts}; {shares}"


async def keep_informed(snapshot: Callable[[], Snapshot]) -> NoReturn:
    """Tell systemd that we are ready, and then send the status and keep-alives at intervals.

    They are sent from the event loop, so that systemd restarts us if the loop is stuck.
    """
    timeout = watchdog_seconds()
    notify(READY=1)
    while True:
        notify(WATCHDOG=1, STATUS=status_line(snapshot()))
        await asyncio.sleep(min(timeout / 3 or STATUS_SECONDS, STATUS_SECONDS))
