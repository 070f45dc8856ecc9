"""Defines the MQTT topics and their payloads, which are public."""

import math
from typing import Any, TypeVar

from pydantic import ValidationError

from poolclient.engine.controls import Controls, RefusedError, explain
from poolclient.engine.orders import Pause, Resume, Targets
from poolclient.model.snapshot import PauseReason, Snapshot
from poolclient.settings.schema import MOST_WATTS

AUTOMATIC = "automatic"
JOULES_PER_KWH = 3.6e6
MOST_PROBLEMS = 10
"""Home Assistant records no more than 16 KiB of an entity's attributes."""

R = TypeVar("R", bound=Resume)


def base(rig_id: str) -> str:
    return f"poolclient/{rig_id}"


def pool_options(now: Snapshot) -> list[str]:
    return [AUTOMATIC, *(f"{place} {pool.url}" for place, pool in enumerate(now.pools))]


def urgent_state(now: Snapshot) -> dict[str, Any]:
    """Return the fields that are published without delay, such as those that commands change."""
    chosen = next((place + 1 for place, pool in enumerate(now.pools) if pool.chosen), 0)
    return {
        "state": now.state,
        "mining": "OFF" if PauseReason.OPERATOR in now.pause_reasons else "ON",
        "target_watts": now.power.target_watts,
        "target_duty": round(100 * now.power.target_duty, 1),
        "chosen_pool": pool_options(now)[chosen],
        "pause_reasons": now.pause_reasons,
        "holds": [hold.name for hold in now.holds],
        "problem": "ON" if now.problems else "OFF",
    }


def state(now: Snapshot) -> dict[str, Any]:
    return {
        **urgent_state(now),
        "reason": now.reason,
        "problems": [
            problem.model_dump(include={"kind", "severity", "since", "message"})
            for problem in now.problems[:MOST_PROBLEMS]
        ],
        "pool": now.mined_pool.url if now.mined_pool else None,
        "hashrate": round(now.hashrate, 2),
        "accepted_hashrate": round(now.hashrates.accepted, 2),
        **now.shares.model_dump(),
        "power": _rounded(now.power.watts, 1),
        "energy": _rounded(now.power.energy and now.power.energy / JOULES_PER_KWH, 5),
        "algorithms": {
            each.algorithm: {
                "hashrate": round(each.hashrate, 2),
                "accepted_hashrate": round(each.hashrates.accepted, 2),
            }
            for each in now.algorithms_in_use
        },
        "devices": {
            str(device.number): {
                "algorithm": device.algorithm,
                "pool": None if device.pool is None else now.pools[device.pool].url,
                "hashrate": round(device.hashrate, 2),
                "temperature": _rounded(device.temperature, 1),
                "power": _rounded(device.power, 1),
            }
            for device in now.devices
        },
    }


async def obey(command: str, payload: str, controls: Controls) -> None:
    """Carry out a command, named by the word before /set in its topic, or raise RefusedError."""
    word = payload.strip().lower()
    match command:
        case "mining" if word in ("on", "off"):
            await controls.pause(word == "off")
        case "mining":
            raise RefusedError("it takes ON or OFF")
        case "pause":
            pause = _hold(payload.strip(), Pause)
            await controls.hold(pause.name, pause.seconds)
        case "resume":
            await controls.release(_hold(payload.strip(), Resume).name)
        case "watts":
            await controls.set_targets(Targets(watts=_number(word, MOST_WATTS)))
        case "duty":
            percent = _number(word, 100)
            await controls.set_targets(Targets(duty=percent and percent / 100))
        case "pool" if word == AUTOMATIC:
            await controls.choose_pool(None)
        case "pool" if (place := word.partition(" ")[0]).isdecimal():
            await controls.choose_pool(int(place))
        case "pool":
            raise RefusedError(f"it takes a pool's place, from 0, or '{AUTOMATIC}'")
        case _:
            raise RefusedError("the commands are mining, pause, resume, watts, duty and pool")


def _hold(payload: str, model: type[R]) -> R:
    """Read a hold's name, or the JSON object that the HTTP route takes.

    An empty payload is what clears a retained message, and ON and OFF are meant for `mining`.
    """
    if payload.lower() in ("", "on", "off"):
        raise RefusedError("it takes a hold's name, or a JSON object")
    try:
        return model.model_validate_json(payload) if payload[0] == "{" else model(hold=payload)
    except ValidationError as error:
        raise RefusedError(explain(error)) from None


def _number(word: str, most: float) -> float | None:
    if word == "none":
        return None
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not 0 <= value <= most:
        raise RefusedError(f"it takes a number from 0 to {most:g}, or None")
    return value


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
