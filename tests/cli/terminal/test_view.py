import logging
import re
import time

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from poolclient.cli.terminal.remote import RemoteBackend
from poolclient.model.errors import FatalError
from poolclient.model.snapshot import HoldStatus, PauseReason, ScheduleStatus
from poolclient.outputs.log_entry import LogEntry
from tests.cli.terminal.rigs import changed, problem, rig_of, rows_of, view_of
from tests.outputs.stage import mixed_scene

ONE, TWELVE = rig_of(1), rig_of(12)
HOSTILE = "\x1b]0;title\x07[red]漢字[/red]\n"
ESCAPED = r"\x1b]0;title\x07[red]漢字[/red]\n"
LONG_PROBLEM = problem("The pool rejects every share. " * 5 + "Check the algorithm.", "error")
LOG = [LogEntry(0, logging.INFO, f"line {number}") for number in range(50)]


def text_of(now, *size, entries=()):
    return "\n".join(rows_of(view_of(now, entries), *size))


def device_numbers(text):
    return [int(number) for number in re.findall(r"(?m)^ ?(\d+) .* mining ", text)]


def test_a_device_row_and_the_totals():
    text = text_of(TWELVE)
    assert re.search(r"\n11 +RTX 3080 +mining +3.00 MH/s +61°C +200 W +15.00 kH/J +0 +0 +0\n", text)
    assert "\nrate     36.00 MH/s scrypt" in text
    assert "\npower    2400 W   15.00 kH/J\n" in text
    assert re.search(r"\npool 0 +p0.example:3333 +connected\n", text)


def test_twelve_devices_a_whole_problem_and_the_log_fit_80_by_24():
    text = text_of(changed(TWELVE, problems=[LONG_PROBLEM]), 80, 24, entries=LOG)
    assert device_numbers(text) == list(range(12))
    assert LONG_PROBLEM.message in " ".join(text.split())
    assert "line 49" in text


def test_40_columns_keep_each_devices_state_rate_and_temperature():
    assert len(re.findall(r"mining +3.00 MH/s +61°C", text_of(TWELVE, 40, 24))) == 12


def test_a_short_screen_shows_the_device_in_trouble_and_counts_those_left_out():
    text = text_of(changed(TWELVE, problems=[problem("It is hot.", device=11)]), 80, 14)
    shown = device_numbers(text)
    assert 11 in shown
    assert f"and {12 - len(shown)} more" in text


def test_the_title_counts_the_problems_that_have_no_room():
    problems = [problem(f"Trouble {number}.") for number in range(30)]
    text = text_of(changed(TWELVE, problems=problems))
    assert ("30 problems" in text, "Trouble 0." in text, "Trouble 29." in text) == (
        True,
        True,
        False,
    )


def test_different_algorithms_are_never_summed():
    now = mixed_scene().statistics.snapshot("rig", 20)
    text = text_of(changed(now, power=changed(now.power, watts=100)))
    assert re.findall(r"\nrate +(\S+ \S+ \S+)", text) == ["3.00 kH/s scrypt", "2.00 MH/s sha256d"]
    assert "\npower    100 W\n" in text


def test_holds_and_the_schedule():
    now = changed(
        ONE,
        holds=[HoldStatus(name="desk", held_for=120, seconds_left=7200)],
        schedule=ScheduleStatus(periods=["23:00-06:00"], next_change=time.time() + 3650),
        pause_reasons=[PauseReason.HOLD, PauseReason.SCHEDULE],
    )
    text = text_of(now)
    assert "hold     desk, for 2 min 0 s so far, with 2 h 0 min left" in text
    assert "schedule 23:00-06:00 (begins in 1 h 0 min)" in text


def hostile_rig():
    return changed(
        TWELVE,
        name=HOSTILE,
        reason=HOSTILE,
        problems=[problem(HOSTILE), LONG_PROBLEM],
        holds=[HoldStatus(name=HOSTILE, held_for=1, seconds_left=None)],
        pools=[changed(pool, url=HOSTILE) for pool in ONE.pools],
        devices=[changed(device, board=HOSTILE) for device in TWELVE.devices],
    )


def test_escape_codes_and_markup_stay_text():
    text = text_of(hostile_rig(), 200, 60, entries=[LogEntry(0, logging.ERROR, HOSTILE)])
    # They are in the name, the reason, a problem, the hold, the log, 2 pools and 12 devices.
    assert text.count(ESCAPED) == 19


@settings(max_examples=30)
@given(st.integers(1, 130), st.integers(1, 40))
@example(1, 1)
def test_every_size_is_filled_exactly_and_ends_with_the_keys(width, height):
    lines = view_of(hostile_rig(), LOG).render(width, height)
    assert len(lines) == height
    assert all(line.cell_len <= width and line.plain.isprintable() for line in lines)
    assert height == 1 or width < 6 or lines[-1].plain.startswith("q quit")


def test_a_scrolled_log_stays_still_until_end_is_pressed():
    view = view_of(ONE, LOG)
    view.press("page up")
    view.press("down")
    view._backend.entries.append(LogEntry(0, logging.INFO, "news"))
    assert rows_of(view)[-2].endswith("line 40")
    view.press("end")
    assert rows_of(view)[-2].endswith("news")


class FrozenDaemon:
    address = "127.0.0.1:4080"


def test_a_status_is_not_shown_once_it_is_old_even_if_no_request_has_failed():
    times = iter([0, 0, 2, 4])
    backend = RemoteBackend(FrozenDaemon(), ONE, clock=lambda: next(times))
    assert backend.snapshot() is ONE
    with pytest.raises(FatalError, match=r"does not answer \(the last answer was 4 s ago\)"):
        backend.snapshot()
