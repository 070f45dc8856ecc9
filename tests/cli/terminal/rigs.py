"""Made-up rigs for the live view to show."""

import asyncio
from dataclasses import replace

from poolclient.cli.terminal.view import View
from poolclient.events import DeviceReport, HashesDone, PoolReport, SensorRead
from poolclient.model.device import Reading
from poolclient.model.snapshot import Problem
from poolclient.model.states import DeviceState, PoolState
from tests.builders import CARD, SCRYPT
from tests.outputs.stage import Scene


def rig_of(count, pools=2):
    """Return the status of a rig whose cards each do 3 MH/s of scrypt at 200 W and 61 °C."""
    numbers = tuple(range(count))
    reports = [
        PoolReport(n, f"stratum+tcp://p{n}.example:3333", "me", SCRYPT) for n in range(pools)
    ]
    reports[0] = replace(reports[0], state=PoolState.CONNECTED, devices=numbers)
    cards = [replace(CARD, number=number, board="NVIDIA GeForce RTX 3080") for number in numbers]
    scene = Scene(reports, cards)
    scene.tell(*(DeviceReport(n, DeviceState.MINING, algorithm="scrypt") for n in numbers))
    for second in range(1, 21):
        reading = Reading(temperature=61, energy=200 * second, fan=0.4)
        scene.tell(*(SensorRead(number, reading, 200) for number in numbers), at=second)
        scene.tell(*(HashesDone(number, "scrypt", 3e6) for number in numbers), at=second)
    return changed(scene.statistics.snapshot("rig", 20), problems=[])


def changed(model, **changes):
    return model.model_copy(update=changes)


def problem(message, severity="warning", **more):
    return Problem(kind="made_up", severity=severity, since=0, seconds=5, message=message, **more)


class StillBackend:
    """Shows one status, and records the commands that it is given."""

    quitting = "quit"

    def __init__(self, now, entries=()):
        self.now, self.entries, self.commands = now, list(entries), []

    def snapshot(self):
        return self.now

    def log(self):
        return list(self.entries)

    async def pause(self, paused):
        self.commands.append(("pause", paused))

    async def choose_pool(self, place):
        self.commands.append(("pool", place))


def view_of(now, entries=()):
    return View(StillBackend(now, entries), asyncio.Event())


def rows_of(view, width=80, height=24):
    return [line.plain.rstrip() for line in view.render(width, height)]
