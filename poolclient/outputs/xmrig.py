"""Renders the snapshot as xmrig's summary, for monitors that were written for xmrig."""

from typing import Any

from poolclient.model.snapshot import Rates, Snapshot, State

ROUTES = ("/1/summary", "/2/summary", "/api.json")


def summary(now: Snapshot) -> dict[str, Any]:
    """Return version 1 of the summary, which has every field of version 2 as well."""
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
        "hashrate": _hashrate(now, pool.algorithm),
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


def _hashrate(now: Snapshot, algorithm: str) -> dict[str, Any]:
    """Return the summary's `hashrate` member, in which each device is one of xmrig's threads.

    The summary names one algorithm, so if several are in use only that one's devices count.
    """
    devices, rates = now.devices, now.hashrates
    if now.is_mixed:
        devices = [each for each in devices if each.algorithm == algorithm]
        by_algorithm = {each.algorithm: each.hashrates for each in now.algorithms}
        rates = by_algorithm.get(algorithm, rates)
    total = _windows(rates)
    threads = [_windows(device.hashrates) for device in devices]
    return {"total": total, "highest": max(total), "threads": threads}


def _windows(rates: Rates) -> list[float]:
    return [round(rate, 2) for rate in (rates.last_10s, rates.last_1m, rates.last_15m)]


def _whole(difficulty: float | None) -> int:
    """Round a difficulty and cap it, because monitors parse it as a signed 64-bit integer."""
    return min(round(difficulty or 0), 2**63 - 1)
