"""Tests the worker's loop on a real device, with commands that arrive in step with its reports."""

from dataclasses import replace
from types import SimpleNamespace

import pyopencl as cl
import pytest

from poolclient.algorithms import parse_algorithm
from poolclient.devices import messages
from poolclient.devices.worker import loop
from poolclient.model.job import Work
from poolclient.model.target import Target
from poolclient.opencl.hardware import Hardware
from tests.opencl.shapes import HEADER, shaped_search

ALGORITHM = parse_algorithm("scrypt:64")
BATCH = 12


class Script:
    """A fake channel that gives the worker a list of commands, and records its reports."""

    def __init__(self, first, after_first_progress):
        self.commands, self.later, self.reports = first, after_first_progress, []

    def send(self, report):
        self.reports.append(report)
        if isinstance(report, messages.Progress):
            self.commands, self.later = self.commands + self.later, []

    def readable(self, timeout):
        if timeout is None and not self.commands:
            raise EOFError
        return bool(self.commands)

    def receive(self):
        return self.commands.pop(0)

    def hits(self, serial):
        progress = [r for r in self.reports if isinstance(r, messages.Progress)]
        return sorted(hit.nonce for r in progress if r.serial == serial for hit in r.hits)


def work(serial):
    return Work(serial, ALGORITHM, HEADER, range(2 * BATCH), Target(2**256 - 1))


@pytest.fixture
def play(context, monkeypatch):
    search = shaped_search(context, ALGORITHM, "vectors")
    search.intensity.per_launch = 1

    def play(*interruption):
        script = Script([messages.Prepare(ALGORITHM), work(1), work(2)], list(interruption))
        script.worker = loop.Worker(script, context.devices[0])
        return go_on(script)

    monkeypatch.setattr(Hardware, "launch_seconds", 1e-12)  # Each launch then runs one BlockMix.
    monkeypatch.setattr(loop, "open_search", lambda *_: search)
    return play


def go_on(script, *commands):
    """Run the worker with these further commands until it has nothing left to do."""
    script.commands += commands
    with pytest.raises(EOFError):
        script.worker.run()
    return script


@pytest.mark.parametrize(("abandon", "finished"), [(False, list(range(BATCH))), (True, [])])
def test_only_a_clean_job_abandons_hashes_that_are_half_done(play, abandon, finished):
    script = play(messages.Drop(abandon), work(3))
    assert [script.hits(serial) for serial in (1, 2, 3)] == [finished, [], list(range(2 * BATCH))]
    assert sorted(r.serial for r in script.reports if isinstance(r, messages.Finished)) == [1, 2, 3]


@pytest.mark.parametrize(("abandon", "calm"), [(False, 60), (True, 0)])
def test_a_search_is_told_how_long_ago_its_work_last_went_stale(play, monkeypatch, abandon, calm):
    clock = SimpleNamespace(perf_counter=lambda: 100)
    monkeypatch.setattr(loop, "time", clock)
    script = play()
    clock.perf_counter = lambda: 160
    go_on(script, messages.Drop(abandon), work(3))
    assert script.worker._search.hardware.calm_seconds == calm


@pytest.mark.parametrize(("group", "lengths"), [(1, [8, 8, 20, 25]), (32, [15, 15, 20, 25])])
def test_launches_lengthen_as_a_job_lasts(group, lengths):
    hardware = Hardware(1, group, lanes=1, memory=1, largest_buffer=1)
    aged = (replace(hardware, calm_seconds=age) for age in (0, 0.4, 1, 600))
    assert [round(1000 * each.launch_seconds) for each in aged] == lengths


def test_a_pause_stops_within_the_launches_in_flight_and_loses_nothing(play):
    script = play(messages.Throttle(0))
    assert len(script.reports) <= 5
    assert not any(isinstance(report, messages.Finished) for report in script.reports)
    go_on(script, messages.Throttle(1))
    assert script.hits(1) == script.hits(2) == list(range(2 * BATCH))


def test_the_worker_sleeps_on_its_socket_and_never_in_a_wait_that_spins_a_core(play, monkeypatch):
    script, timeouts = play(), []
    readable = script.readable
    monkeypatch.setattr(
        script, "readable", lambda timeout: timeouts.append(timeout) or readable(timeout)
    )
    monkeypatch.setattr(cl.Event, "wait", None)
    monkeypatch.setattr(cl.CommandQueue, "finish", None)
    assert go_on(script, work(3)).hits(3) == list(range(2 * BATCH))
    assert len([timeout for timeout in timeouts if not timeout]) <= 3 < len(timeouts)
