"""The history folds the log's repeats, so that they do not push out everything else."""

import logging
from datetime import UTC, datetime, timedelta

import pytest

from poolclient.outputs.history import History, Past

END = datetime(2026, 3, 4, 12, tzinfo=UTC)


def log_line(history, text, time, level=logging.INFO):
    record = logging.LogRecord("poolclient.engine.link", level, "", 0, text, (), None)
    record.created = time.timestamp()
    history.handle(record)


def log_a_dead_pool(history, ending):
    """Log a failover, and then 20 attempts to connect in seven minutes."""
    log_line(history, "b.example:2: mining", ending - timedelta(minutes=7))
    for attempt in range(1, 21):
        time = ending - timedelta(seconds=21 * (20 - attempt))
        log_line(history, "probing a.example:1", time)
        failure = f"a.example:1: connection refused; next try in {attempt}.5 s"
        log_line(history, failure, time, logging.WARNING)


@pytest.fixture
def history():
    return History(snapshot=None)


def test_alternating_repeats_are_kept_once_with_their_latest_time_and_text(history):
    log_a_dead_pool(history, END)
    mining, probing, failure = history.past().events
    assert (mining.count, mining.first_time) == (1, mining.time)
    assert (probing.count, failure.count) == (20, 20)
    assert failure.text == "a.example:1: connection refused; next try in 20.5 s"
    assert (failure.first_time, failure.time) == (END - timedelta(seconds=399), END)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("device 0: at 85 °C, it rests", "device 1: at 85 °C, it rests"),
        ("a.example:3333: no job", "a.example:4444: no job"),
        ("a.example:1: refused; next try in 2 s", "a.example:1: timed out; next try in 2 s"),
        ("a target of 300 W", "a target of 200 W"),
    ],
)
def test_lines_about_different_things_stay_apart(history, first, second):
    for text in (first, second):
        log_line(history, text, END)
    assert [event.text for event in history.past().events] == [first, second]


def test_a_line_that_recurs_an_hour_later_is_a_new_event(history):
    for time in (END - timedelta(hours=1), END):
        log_line(history, "paused by the operator", time)
    assert [event.count for event in history.past().events] == [1, 1]


def test_the_history_of_an_older_daemon_can_be_read():
    sample = {"uptime": 5, "hashrate": 1, "accepted": 1, "watts": None, "algorithms": {}}
    event = {"time": "2026-03-04T12:00:00Z", "level": "info", "text": "mining"}
    (read,) = Past.model_validate({"samples": [sample], "events": [event]}).events
    assert (read.count, read.first_time) == (1, END)
