"""Tests when a launch counts as done, given that its events can complete in any order."""

from dataclasses import dataclass

import pyopencl as cl
import pytest

from poolclient.opencl.search import COMPLETE, Intensity, Launch

RUNNING = cl.command_execution_status.RUNNING


@dataclass
class Event:
    command_execution_status: int = COMPLETE

    def wait(self):
        self.command_execution_status = COMPLETE


def launch_with(status, at):
    """Return a launch on two streams, whose event number `at` has `status`. The rest are done."""
    events = [Event(status if index == at else COMPLETE) for index in range(4)]
    beside = Launch(*events[2:], Intensity(1), 0, 0, None)
    return Launch(*events[:2], Intensity(1), 1, 1, None, beside=(beside,))


@pytest.mark.parametrize("late", range(4))
def test_a_launch_is_done_only_when_every_event_that_times_it_is(late):
    launch = launch_with(RUNNING, late)
    assert not launch.is_done
    launch.wait()
    assert launch.is_done


@pytest.mark.parametrize("failed", range(4))
def test_a_failed_kernel_is_reported_with_its_error(failed):
    with pytest.raises(RuntimeError, match="OpenCL error -5"):
        _ = launch_with(-5, failed).is_done
