"""The snapshot in the shape of xmrig's summary, for monitors that were written for that."""

from typing import Any

from poolclient.model.snapshot import Rates, Snapshot, State

ROUTES = ("/1/summary", "/2/summary", "/api.json")


def summary(now: Snapshot) -> dict[str, Any]:
    """Version 1's, of which version 2's is a part."""
    pool, shares, agent = now.mined_pool or now.pools[0], now.shares, f"poolclient/{now.version}"
    refused, connected = shares.rejected + shares.stale, pool.connected_for or 0
    interval = now.uptime / shares.accepted if shares.accepted else 0
    work = {
        "avg_time": round(interval),
        "avg_time_ms": round(1000 * interval),
        "hashes_total": now.accepted_hashes,
    }
    return {
        "id": now.name,
        "worker_id": now.name,
        "uptime": round(now.uptime),
        "restricted": True,
        "features": ["api", "http", "opencl", "tls"],
        "version": now.version,
        "kind": "miner",
        "ua": agent,
        "donate_level": 0,
        "paused": now.state is State.PAUSED,
        "algo": pool.algorithm,
        "algorithms": list(dict.fromkeys(each.algorithm for each in now.pools)),
        "hashrate": {
            "total": _windows(now.hashrates),
            "highest": max(_windows(now.hashrates)),
            "threads": [_windows(device.hashrates) for device in now.devices],
        },
        "results": {
            "diff_current": _whole(pool.difficulty),
            "shares_good": shares.accepted,
            "shares_total": shares.accepted + refused,
            **work,
            "best": [_whole(pool.best_share), *[0] * 9],
            "error_log": [],
        },
        "connection": {
            "pool": pool.url.partition("://")[2],
            "ip": None,
            "uptime": round(connected),
            "uptime_ms": round(1000 * connected),
            "ping": round(1000 * (pool.last_delay or 0)),
            "failures": sum(each.failures for each in now.pools),
            "tls": None,
            "tls-fingerprint": None,
            "algo": pool.algorithm,
            "diff": _whole(pool.difficulty),
            "accepted": shares.accepted,
            "rejected": refused,
            **work,
            "error_log": [],
        },
    }


def _windows(rates: Rates) -> list[float]:
    return [round(rate, 2) for rate in (rates.last_10s, rates.last_1m, rates.last_15m)]


def _whole(difficulty: float | None) -> int:
    """Readers parse these as 64-bit integers."""
    return min(round(difficulty or 0), 2**63 - 1)
