"""Answers requests in the format of cgminer's API. No command here changes anything."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from poolclient.model.job import ShareStatus
from poolclient.model.snapshot import DeviceStatus, Rates, Shares, Snapshot
from poolclient.model.states import DeviceState, PoolState
from poolclient.outputs.main_algorithm import main_algorithm
from poolclient.system import SYSTEM_NAME

Rows = list[dict[str, Any]]

API_VERSION = "3.7"
BAD_GPU, BAD_COMMAND, NO_GPU_ID, BAD_JSON, DENIED, NOTHING_TO_CHECK = 1, 14, 15, 23, 45, 71
WRITING = re.compile(
    "switchpool|addpool|(enable|disable|remove)pool|pool(priority|quota)|save|quit|restart|zero"
    "|privileged|debug|setconfig|failover-only|hotplug|(gpu|asc|pga)(?!count)[a-z]+"
)
DEVICE_STATUS = {
    DeviceState.PREPARING: "Initialising",
    DeviceState.RESTARTING: "Sick",
    DeviceState.FAILED: "Dead",
    DeviceState.UNFIT: "Dead",
}


class _ParameterError(Exception):
    """A command's parameter is missing or wrong. The arguments are cgminer's code and message."""


def is_whole(request: bytes) -> bool:
    """Judge whether a request has fully arrived, since the protocol has no terminator.

    A JSON request ends with a brace. A plain-text request is short enough to come in one piece.
    """
    text = request.strip(b"\0 \t\r\n")
    return bool(text) and (not text.startswith(b"{") or text.endswith(b"}"))


def answer(request: bytes, now: Snapshot) -> bytes:
    text = request.decode(errors="replace").strip("\0 \t\r\n")
    if not text.startswith("{"):
        command, _, parameter = text.partition("|")
        replies = _replies(command, parameter, now).values()
        return "".join(map(_as_text, replies)).encode() + b"\0"
    try:
        members = json.loads(text)
        command, parameter = str(members["command"]), str(members.get("parameter", ""))
    except (ValueError, KeyError, RecursionError):
        document = _status(now, "E", BAD_JSON, "Invalid JSON")
    else:
        joined = _replies(command, parameter, now)
        several = {name: [{**reply, "id": 1}] for name, reply in joined.items()}
        document = several if "+" in command else joined[command]
    return json.dumps({**document, "id": 1}, separators=(",", ":")).encode() + b"\0"


def _replies(commands: str, parameter: str, now: Snapshot) -> dict[str, dict[str, Rows]]:
    names = dict.fromkeys(commands.split("+"))
    return {name: _reply(name, parameter.strip(), now) for name in names}


def _reply(command: str, parameter: str, now: Snapshot) -> dict[str, Rows]:
    if command in COMMANDS:
        code, section, render = COMMANDS[command]
        return _status(now, "S", code, command.capitalize()) | {section: render(now)}
    if command in COMMANDS_WITH_A_PARAMETER:
        code, section, look_up = COMMANDS_WITH_A_PARAMETER[command]
        try:
            return _status(now, "S", code, command.capitalize()) | {
                section: look_up(now, parameter)
            }
        except _ParameterError as error:
            return _status(now, "E", *error.args)
    if WRITING.fullmatch(command):
        return _status(now, "E", DENIED, f"Access denied to '{command}' command")
    return _status(now, "E", BAD_COMMAND, "Invalid command")


def _status(now: Snapshot, letter: str, code: int, message: str) -> dict[str, Rows]:
    status = {"STATUS": letter, "When": _unix_time(0), "Code": code, "Msg": message}
    return {"STATUS": [{**status, "Description": f"poolclient {now.version}"}]}


def _as_text(reply: dict[str, Rows]) -> str:
    def field(key: str, value: object) -> str:
        text = json.dumps(value) if isinstance(value, bool) else str(value)
        if isinstance(value, float):
            text = f"{Decimal(text):f}"  # This writes the number without an exponent.
        return f"{key}=" + re.sub(r"[,|=\\]", r"\\\g<0>", text)

    def line(section: str, row: dict[str, Any]) -> str:
        fields = [field(key, value) for key, value in row.items()]
        # These sections' rows begin with the section's name. In any other section, a row's first
        # field already says what the row is.
        if section in ("SUMMARY", "VERSION", "CONFIG", "COIN", "CHECK", "GPUS", "ASCS", "PGAS"):
            fields.insert(0, section)
        return ",".join(fields) + "|"

    return "".join(line(section, row) for section, rows in reply.items() for row in rows)


def _unix_time(seconds_ago: float | None) -> int:
    return 0 if seconds_ago is None else round(datetime.now(UTC).timestamp() - seconds_ago)


def _speeds(rates: Rates, average: float, hashes: int) -> dict[str, float]:
    """Give each hashrate in every unit and window, because monitors differ in which they read."""
    short = dict.fromkeys(("5s", "15s", "30s"), rates.last_10s)
    long = {"1m": rates.last_1m, "5m": rates.last_15m, "15m": rates.last_15m}
    windows = {"av": average, **short, **long}
    return {
        f"{unit} {window}": rate / scale
        for unit, scale in {"MHS": 1e6, "KHS": 1e3, "GHS": 1e9}.items()
        for window, rate in windows.items()
    } | {"Total MH": hashes / 1e6}


def _counts(shares: Shares) -> dict[str, int]:
    return {
        "Accepted": shares.accepted,
        "Rejected": shares.rejected,
        "Stale": shares.stale,
        "Discarded": shares.discarded,
    }


def _difficulties(*pools: dict[ShareStatus, float]) -> dict[str, float]:
    statuses = (ShareStatus.ACCEPTED, ShareStatus.REJECTED, ShareStatus.STALE)
    return {
        f"Difficulty {status.title()}": sum(pool[status] for pool in pools) for status in statuses
    }


def _summary(now: Snapshot) -> Rows:
    """Sum up the rig. Its hashrates and difficulties count only the algorithm that it names."""
    main = main_algorithm(now)
    return [
        {
            "Elapsed": round(now.uptime),
            **_speeds(main.hashrates, main.hashes / max(now.uptime, 1e-3), main.hashes),
            "Found Blocks": now.blocks,
            **_counts(now.shares),
            "Hardware Errors": now.shares.hardware_errors,
            "Utility": 60 * now.shares.accepted / max(now.uptime, 1),
            "Get Failures": sum(pool.failures for pool in now.pools),
            "Remote Failures": now.shares.unanswered,
            **_difficulties(*(pool.difficulties for pool in main.pools)),
            "Best Share": round(max(pool.best_share or 0 for pool in main.pools)),
            "Algorithm": main.pool.algorithm,
        }
    ]


def _pools(now: Snapshot) -> Rows:
    ranked = sorted(range(len(now.pools)), key=lambda place: not now.pools[place].chosen)
    return [
        {
            "POOL": place,
            "URL": pool.url,
            "Status": "Dead" if pool.error and pool.job is None else "Alive",
            "Priority": ranked.index(place),
            **_counts(pool.shares),
            "Get Failures": pool.failures,
            "Remote Failures": pool.shares.unanswered,
            "User": pool.user,
            "Algorithm": pool.algorithm,
            "Last Share Time": _unix_time(pool.since_last_share),
            **_difficulties(pool.difficulties),
            "Last Share Difficulty": pool.difficulty or 0,
            "Has Stratum": pool.url.startswith("stratum"),
            "Stratum Active": pool.state is PoolState.CONNECTED,
            "Stratum URL": pool.url.partition("://")[2].rpartition(":")[0],
            "Best Share": round(pool.best_share or 0),
        }
        for place, pool in enumerate(now.pools)
    ]


def _devs(now: Snapshot) -> Rows:
    """List the devices. As in cgminer, a sensor reading that is unknown is given as -1."""
    return [
        {
            "GPU": device.number,
            "Enabled": "Y" if device.duty else "N",
            "Status": DEVICE_STATUS.get(device.state, "Alive"),
            "Temperature": -1 if device.temperature is None else device.temperature,
            "Fan Percent": -1 if device.fan is None else round(100 * device.fan),
            **_speeds(device.hashrates, _average(device, now), device.hashes),
            **_counts(device.shares),
            "Hardware Errors": device.hardware_errors,
            "Intensity": "D",
            "Algorithm": device.algorithm or "",
            "Device Elapsed": round(now.uptime),
        }
        for device in now.devices
    ]


def _average(device: DeviceStatus, now: Snapshot) -> float:
    """Return a device's average rate. Its count of hashes may include an earlier algorithm's."""
    if len(now.algorithms) > 1:
        return device.hashrates.last_15m
    return device.hashes / max(now.uptime, 1e-3)


def _gpu(now: Snapshot, number: str) -> Rows:
    if not number:
        raise _ParameterError(NO_GPU_ID, "Missing device id parameter")
    if rows := [row for row in _devs(now) if str(row["GPU"]) == number]:
        return rows
    numbers = ", ".join(str(device.number) for device in now.devices)
    raise _ParameterError(BAD_GPU, f"Invalid GPU id - the ids are {numbers}")


def _check(now: Snapshot, command: str) -> Rows:
    if not command:
        raise _ParameterError(NOTHING_TO_CHECK, "Missing check cmd")
    is_served = command in COMMANDS or command in COMMANDS_WITH_A_PARAMETER
    exists = is_served or WRITING.fullmatch(command)
    return [{"Exists": "Y" if exists else "N", "Access": "Y" if is_served else "N"}]


def _coin(now: Snapshot) -> Rows:
    """Describe the chain. As in cgminer before its first block, what is unknown is 0 or empty."""
    pool = main_algorithm(now).pool
    return [
        {
            "Hash Method": pool.algorithm,
            "Current Block Time": 0,
            "Current Block Hash": "",
            "LP": False,
            "Network Difficulty": pool.network_difficulty or 0,
        }
    ]


def _devdetails(now: Snapshot) -> Rows:
    return [
        {"DEVDETAILS": at, "Name": "GPU", "ID": each.number, "Driver": "opencl", "Model": each.name}
        for at, each in enumerate(now.devices)
    ]


def _stats(now: Snapshot) -> Rows:
    ids = [f"GPU{device.number}" for device in now.devices]
    ids += [f"POOL{place}" for place in range(len(now.pools))]
    return [{"STATS": at, "ID": each, "Elapsed": round(now.uptime)} for at, each in enumerate(ids)]


def _version(now: Snapshot) -> Rows:
    miner = f"poolclient {now.version}"
    return [{"CGMiner": now.version, "API": API_VERSION, "Miner": miner, "Type": "poolclient"}]


def _config(now: Snapshot) -> Rows:
    counts = {"GPU Count": len(now.devices), "Pool Count": len(now.pools)}
    return [{**counts, "Strategy": "Failover", "Log Interval": 5, "OS": SYSTEM_NAME}]


COMMANDS: dict[str, tuple[int, str, Callable[[Snapshot], Rows]]] = {
    "pools": (7, "POOLS", _pools),
    "devs": (9, "DEVS", _devs),
    "edevs": (9, "DEVS", _devs),
    "summary": (11, "SUMMARY", _summary),
    "gpucount": (20, "GPUS", lambda now: [{"Count": len(now.devices)}]),
    "version": (22, "VERSION", _version),
    "config": (33, "CONFIG", _config),
    "pgacount": (59, "PGAS", lambda now: [{"Count": 0}]),
    "devdetails": (69, "DEVDETAILS", _devdetails),
    "stats": (70, "STATS", _stats),
    "estats": (70, "STATS", _stats),
    "coin": (78, "COIN", _coin),
    "asccount": (104, "ASCS", lambda now: [{"Count": 0}]),
}
"""Each command has the code of its reply, the name of the reply's section, and its rows."""
COMMANDS_WITH_A_PARAMETER: dict[str, tuple[int, str, Callable[[Snapshot, str], Rows]]] = {
    "gpu": (17, "GPU", _gpu),
    "check": (72, "CHECK", _check),
}
