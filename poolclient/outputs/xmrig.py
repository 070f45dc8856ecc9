"""Renders the snapshot as xmrig's API does, for monitors that were written for xmrig."""

from collections.abc import Callable
from typing import Any

from poolclient.model.snapshot import DeviceStatus, Rates, Snapshot, State
from poolclient.outputs.main_algorithm import MainAlgorithm, main_algorithm


def summary(now: Snapshot) -> dict[str, Any]:
    """Return version 1 of the summary, which has every field of version 2 as well."""
    main = main_algorithm(now)
    pool, shares, agent = main.pool, now.shares, f"poolclient/{now.version}"
    refused, connected = shares.rejected + shares.stale, pool.connected_for or 0
    interval = now.uptime / shares.accepted if shares.accepted else 0
    work = {
        "avg_time": round(interval),
        "avg_time_ms": round(1000 * interval),
        "hashes_total": main.accepted_hashes,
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
        "hashrate": _hashrate(main),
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


def backends(now: Snapshot) -> list[dict[str, Any]]:
    """Return the list of backends, which holds OpenCL's alone."""
    main = main_algorithm(now)
    backend = {"type": "opencl", "enabled": True, "algo": main.pool.algorithm, "profile": None}
    listed = [_thread(device) for device in main.devices]
    return [{**backend, "platform": None, "hashrate": _windows(main.hashrates), "threads": listed}]


def threads(now: Snapshot) -> dict[str, Any]:
    """Return the list of threads that xmrig served before it had backends."""
    main = main_algorithm(now)
    common = {"type": "opencl", "algo": main.pool.algorithm}
    return {"threads": [common | _thread(device) for device in main.devices]}


def _thread(device: DeviceStatus) -> dict[str, Any]:
    """Describe a device as one of xmrig's threads. As there, an unknown reading is 0."""
    readings = {"temperature": device.temperature, "power": device.power, "rpm": device.fan_rpm}
    return {
        "index": device.number,
        "affinity": -1,
        "hashrate": _windows(device.hashrates),
        "board": device.board,
        "name": device.name,
        "bus_id": device.pci_address.partition(":")[2] if device.pci_address else "n/a",
        "health": {name: round(reading or 0) for name, reading in readings.items()},
    }


def _hashrate(main: MainAlgorithm) -> dict[str, Any]:
    """Return the summary's `hashrate` member, in which each device is one of xmrig's threads."""
    total = _windows(main.hashrates)
    by_thread = [_windows(device.hashrates) for device in main.devices]
    return {"total": total, "highest": max(total), "threads": by_thread}


def _windows(rates: Rates) -> list[float]:
    return [round(rate, 2) for rate in (rates.last_10s, rates.last_1m, rates.last_15m)]


def _whole(difficulty: float | None) -> int:
    """Round a difficulty and cap it, because monitors parse it as a signed 64-bit integer."""
    return min(round(difficulty or 0), 2**63 - 1)


VIEWS: dict[str, tuple[str, Callable[[Snapshot], Any]]] = {
    "/1/summary": ("As xmrig's summary.", summary),
    "/2/summary": ("As xmrig's summary.", summary),
    "/api.json": ("As xmrig's summary.", summary),
    "/2/backends": ("As xmrig's list of backends.", backends),
    "/1/threads": ("As early xmrig's list of threads.", threads),
}
