"""Makes pools of threads, and ends those of a miner that runs inside another program.

The command line exits without waiting for its threads. A miner in another program must leave none
behind, so it runs inside `own_threads`.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class _Owner:
    pools: list[ThreadPoolExecutor] = field(default_factory=list)
    shared: dict[str, ThreadPoolExecutor] = field(default_factory=dict)


_process = _Owner()
_owner: ContextVar[_Owner] = ContextVar("owner of threads", default=_process)


def thread_pool(size: int, name: str) -> ThreadPoolExecutor:
    """Make a pool of up to `size` threads, which `own_threads` will end."""
    pool = ThreadPoolExecutor(size, name)
    if (owner := _owner.get()) is not _process:
        owner.pools.append(pool)
    return pool


def shared_thread(name: str) -> ThreadPoolExecutor:
    """Return the one thread of this name in the present `own_threads` block, or in the process."""
    shared = _owner.get().shared
    if name not in shared:
        shared[name] = thread_pool(1, name)
    return shared[name]


@contextlib.asynccontextmanager
async def own_threads() -> AsyncIterator[None]:
    """On leaving the block, end the threads that it and its tasks have made.

    Each thread finishes the call that it is in. Calls that have not begun are cancelled.
    """
    owner = _Owner()
    earlier = _owner.set(owner)
    try:
        yield
    finally:
        _owner.reset(earlier)
        for pool in owner.pools:
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in owner.pools:
            await asyncio.to_thread(pool.shutdown)
